//! Events published to a key.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use hecaton::prelude::*;

use crate::harness::*;

#[test]
fn each_subscriber_gets_one_bundle_of_what_was_published_while_it_listened() {
    let (mut app, mut random) = (app_on(1), Rng::with_seed(1));
    let listeners = [(); 4].map(|()| app.spawn(()));
    let channels = app.add_channels::<u8, u32>().resource_mut::<Channels<u8, u32>>();
    let mut model = BTreeMap::<(u8, Entity), Vec<u32>>::new();
    for event in 0..20_000 {
        let (key, listener) = (random.u8(..6), random.choice(listeners).unwrap());
        match random.u8(..40) {
            0..6 => {
                channels.subscribe(key, listener);
                model.entry((key, listener)).or_default();
            }
            6..12 => {
                channels.unsubscribe(&key, listener);
                model.remove(&(key, listener));
            }
            12 => {
                channels.unsubscribe_all(listener);
                model.retain(|to, _| to.1 != listener);
            }
            13 => {
                let mut delivered = Vec::new();
                channels.deliver(|to, &key, events| delivered.push(((key, to), events.to_vec())));
                let waiting = model.iter_mut().map(|(&to, events)| (to, std::mem::take(events)));
                assert_eq!(
                    sorted(delivered),
                    sorted(waiting.filter(|(_, events)| !events.is_empty()))
                );
            }
            _ => {
                channels.publish(key, event).unwrap();
                model.iter_mut().filter(|(to, _)| to.0 == key).for_each(|(_, all)| all.push(event));
            }
        }
        let keys = (0..6).filter(|&key| model.keys().any(|to| to.0 == key));
        assert_eq!(channels.channel_count(), keys.count());
    }
}

#[test]
fn a_channel_whose_last_subscriber_is_despawned_holds_nothing() {
    type Shared = Arc<u8>;
    let (mut app, key, event) = (app_on(1), Arc::new(1), Arc::new(2));
    let listener = app.add_channels::<Shared, Shared>().spawn(());
    let channels = app.resource_mut::<Channels<Shared, Shared>>();
    channels.subscribe(key.clone(), listener);
    channels.publish(key.clone(), event.clone()).unwrap();
    frame(&mut app, 1);
    assert_eq!(Arc::strong_count(&event), 2);
    app.edit().despawn(listener).unwrap();
    frame(&mut app, 1);
    assert_eq!((Arc::strong_count(&key), Arc::strong_count(&event)), (1, 1));
}

#[test]
fn an_entity_whose_spawn_is_still_queued_can_subscribe() {
    let mut app = app_on(1);
    let join = |mut commands: Commands, mut chat: ResMut<Channels<u8, u8>>| {
        chat.subscribe(0, commands.spawn(()));
    };
    frame(app.add_systems(Stage::PostTick, join).add_channels::<u8, u8>(), 1);
    assert_eq!(app.resource::<Channels<u8, u8>>().channel_count(), 1);
}

#[test]
fn publishing_past_the_limit_is_refused_until_a_delivery() {
    let mut app = app_on(1);
    let listener = app.add_channels::<(), ()>().spawn(());
    let channels = app.resource_mut::<Channels<(), ()>>();
    channels.subscribe((), listener);
    (0..1 << 22).for_each(|_| channels.publish((), ()).unwrap());
    assert!(channels.publish((), ()).unwrap_err().to_string().contains("call Channels::deliver"));
    channels.deliver(|_, _, events| assert_eq!(events.len(), 1 << 22));
    channels.publish((), ()).unwrap();
}
