//! A game's own series.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hecaton::prelude::*;
use hecaton::{CustomParam, Param};
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

const MAX_SERIES: usize = 256;

/// A system parameter that adds the game's own series to its metrics. Each is `game_NAME`, with a `zone`
/// label, and is the sum over that zone and its instances. In an app that is not hosted it does nothing.
///
/// A name has only a-z, 0-9 and `_`, and a game has up to 256. Any other is left out, and logged.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_hosting::{Host, Series};
/// # struct Mob;
/// fn count_mobs(mobs: Query<&Mob>, series: Series) {
///     series.set("mobs", mobs.iter().count() as f64);
///     series.add("counts", 1);
/// }
///
/// let (host, mut app) = (Host::new(), App::new());
/// host.watch("town", app.add_systems(Stage::Tick, count_mobs));
/// app.spawn((Mob,));
/// app.tick()?;
/// assert!(host.metrics().contains(r#"game_mobs{zone="town"} 1"#));
/// assert!(host.metrics().contains(r#"game_counts_total{zone="town"} 1"#));
/// # Ok::<(), hecaton::BoxError>(())
/// ```
pub struct Series<'a>(Option<Res<'a, Own>>);

impl fmt::Debug for Series<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Series").finish_non_exhaustive()
    }
}

impl CustomParam for Series<'_> {
    type Parts = Option<Res<'static, Own>>;
    type Item<'a> = Series<'a>;

    fn assemble<'a>(own: Param<'a, Self::Parts>) -> Series<'a> {
        Series(own)
    }
}

impl Series<'_> {
    /// Adds to the counter `game_NAME_total`, which goes on across a zone's restarts.
    pub fn add(&self, name: &'static str, count: u64) {
        let Some(own) = &self.0 else { return };
        let name = name.strip_suffix("_total").unwrap_or(name);
        if let Some(Values::Counter(zones)) =
            own.table.0.lock().get(name, Values::Counter(BTreeMap::new()))
        {
            let total = zones.entry(own.zone.clone()).or_default();
            *total = total.wrapping_add(count);
        }
    }

    /// Sets this app's part of the gauge `game_NAME`, for as long as the app lasts.
    pub fn set(&self, name: &'static str, value: f64) {
        let Some(own) = &self.0 else { return };
        if let Some(Values::Gauge(apps)) =
            own.table.0.lock().get(name, Values::Gauge(BTreeMap::new()))
        {
            apps.insert((own.zone.clone(), own.number), value);
        }
    }
}

/// The resource by which an app reaches the table.
pub struct Own {
    table: Table,
    zone: Arc<str>,
    number: u64,
}

impl Drop for Own {
    fn drop(&mut self) {
        for values in self.table.0.lock().series.values_mut() {
            if let Values::Gauge(apps) = values {
                apps.remove(&(self.zone.clone(), self.number));
            }
        }
    }
}

#[derive(Debug)]
enum Values {
    Counter(BTreeMap<Arc<str>, u64>),
    /// By zone, and then by the number of an app.
    Gauge(BTreeMap<(Arc<str>, u64), f64>),
}

/// Those of a process. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Table(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    series: BTreeMap<&'static str, Values>,
    apps: u64,
    has_complained: bool,
}

impl Contents {
    /// The series of this name, which is `empty` at first and must stay of that kind.
    fn get(&mut self, name: &'static str, empty: Values) -> Option<&mut Values> {
        let is_plain = |letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_');
        let fault = match self.series.get(name) {
            Some(known) if std::mem::discriminant(known) == std::mem::discriminant(&empty) => None,
            Some(_) => Some("it is both set and added to: use two names"),
            None if name.is_empty() || !name.bytes().all(is_plain) => {
                Some("use only a-z, 0-9 and _")
            }
            None => (self.series.len() == MAX_SERIES).then_some("a game has at most 256"),
        };
        let Some(fault) = fault else { return Some(self.series.entry(name).or_insert(empty)) };
        if !std::mem::replace(&mut self.has_complained, true) {
            tracing::error!(name, "a series is left out of the metrics: {fault}");
        }
        None
    }
}

impl Table {
    pub fn install(&self, zone: &str, app: &mut App) {
        let mut contents = self.0.lock();
        contents.apps += 1;
        let own = Own { table: self.clone(), zone: zone.into(), number: contents.apps };
        drop(contents);
        app.insert_resource(own);
    }
}

impl Collector for Table {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        const HELP: &str = "The game's own";
        for (name, values) in &self.0.lock().series {
            match values {
                Values::Counter(zones) => {
                    let mut family =
                        out.encode_descriptor(name, HELP, None, MetricType::Counter)?;
                    for (zone, total) in zones {
                        let labels = super::labels(zone);
                        family
                            .encode_family(&labels)?
                            .encode_counter::<super::Labels, _, u64>(total, None)?;
                    }
                }
                Values::Gauge(apps) => {
                    let mut family = out.encode_descriptor(name, HELP, None, MetricType::Gauge)?;
                    let mut zones = BTreeMap::<_, f64>::new();
                    apps.iter()
                        .for_each(|((zone, _), value)| *zones.entry(zone).or_default() += value);
                    for (zone, sum) in zones {
                        family.encode_family(&super::labels(zone))?.encode_gauge(&sum)?;
                    }
                }
            }
        }
        Ok(())
    }
}
