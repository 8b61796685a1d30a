//! How a game starts, stops and follows an animator's montages.

use crate::Animator;
use crate::error::{Result, ensure, find};
use crate::graph::{MontageRun, Place, Stage};

const MAX_MONTAGES: usize = 64;
/// A followed montage is corrected only if it is further than this from the game's time.
const FOLLOW_TOLERANCE_S: f64 = 1.0 / 15.0;

impl Animator {
    fn run_of(&self, montage: usize) -> Option<usize> {
        let mut runs = self.instance.montages.iter();
        runs.position(|run| usize::from(run.montage) == montage && run.interruption.is_none())
    }

    fn ensure_room(&self, name: &str) -> Result {
        let has_room = self.instance.montages.len() < MAX_MONTAGES;
        ensure!(has_room, "{MAX_MONTAGES} montages are playing: let some end before {name:?}");
        Ok(())
    }

    /// Jumps the run at index `at` to `place`. A copy, its trail, plays on from the old place and fades out.
    fn move_run(&mut self, at: usize, place: Place) -> Result<&mut MontageRun> {
        let run = self.instance.montages[at];
        let (montage, is_shown) =
            (&self.graph.0.montages[usize::from(run.montage)], run.weight > 0.0);
        let leaves_trail = is_shown && montage.blend_in > 0.0;
        if leaves_trail {
            self.ensure_room(&montage.name)?;
            let trail =
                MontageRun { interruption: Some(montage.blend_in), stage: Stage::Trail, ..run };
            self.instance.montages.insert(at, trail);
        }
        let moved = &mut self.instance.montages[at + usize::from(leaves_trail)];
        (moved.place, moved.weight) = (place, if leaves_trail { 0.0 } else { run.weight });
        Ok(moved)
    }

    /// Starts a montage in the next step, and interrupts the others in its slot. At most 64 can be
    /// playing or blending out.
    pub fn play_montage(&mut self, name: &str) -> Result {
        let (index, montages) = (self.graph.montage(name)?, &self.graph.0.montages);
        self.ensure_room(name)?;
        let montage = &montages[index];
        let runs = self.instance.montages.iter_mut();
        for run in runs.filter(|run| montages[usize::from(run.montage)].slot == montage.slot) {
            run.interruption = Some(montage.blend_in.min(run.interruption.unwrap_or(f32::MAX)));
        }
        self.instance.montages.push(MontageRun {
            place: montage.start_of(0),
            played: 0.0,
            weight: 0.0,
            interruption: None,
            montage: index as u16,
            stage: Stage::Requested,
        });
        Ok(())
    }

    /// Blends a montage out now, as interrupted. It does nothing if the montage is not playing.
    pub fn stop_montage(&mut self, name: &str) -> Result {
        let montage = self.graph.montage(name)?;
        if let Some(run) = self.run_of(montage) {
            self.instance.montages[run].interruption =
                Some(self.graph.0.montages[montage].blend_out);
        }
        Ok(())
    }

    /// Moves a montage to the start of a section, unless it is over or blending out. The pose
    /// gets there over the time in which the montage blends in.
    pub fn jump_to_section(&mut self, name: &str, section: &str) -> Result {
        let montage = self.graph.montage(name)?;
        let sections = &self.graph.0.montages[montage].sections;
        let section = find("section", section, sections.iter().map(|section| &*section.name))?;
        let can_jump = |&at: &usize| self.instance.montages[at].stage < Stage::BlendingOut;
        if let Some(at) = self.run_of(montage).filter(can_jump) {
            self.move_run(at, self.graph.0.montages[montage].start_of(section))?;
        }
        Ok(())
    }

    /// Whether a montage has been started, and has neither ended nor been interrupted.
    pub fn is_playing_montage(&self, name: &str) -> bool {
        self.graph.montage(name).is_ok_and(|montage| self.run_of(montage).is_some())
    }

    /// Keeps a montage `played` seconds from its start, or stopped for `None`. Call it in every
    /// frame or tick with a time that the game keeps, such as a replicated component's.
    ///
    /// The montage plays by itself, with its events, while it is within 1/15 s of that time.
    /// Otherwise it blends to there, with no notifies and no root motion. An animator that has never
    /// advanced starts there, which is how a player who arrives in mid-swing sees the rest of it.
    pub fn follow_montage(&mut self, name: &str, played: Option<f32>) -> Result {
        let index = self.graph.montage(name)?;
        let (montage, running) = (&self.graph.0.montages[index], self.run_of(index));
        let run = running.map(|at| self.instance.montages[at]);
        let is_ending = |place| montage.remaining(place) <= FOLLOW_TOLERANCE_S;
        let Some(played) = played.map(f64::from).filter(|played| (0.0..1e9).contains(played))
        else {
            let is_cut_short = run.is_some_and(|run| !is_ending(run.place));
            return if is_cut_short { self.stop_montage(name) } else { Ok(()) };
        };
        if run.is_some_and(|run| (run.played - played).abs() <= FOLLOW_TOLERANCE_S) {
            return Ok(());
        }
        let (place, blend_in) = (montage.place_at(played), montage.blend_in);
        let begins_again = |run: MontageRun| played < run.played && run.stage == Stage::BlendingOut;
        let at = match running.filter(|_| !run.is_some_and(begins_again)) {
            Some(at) => at,
            None if played <= FOLLOW_TOLERANCE_S => return self.play_montage(name),
            None if is_ending(place) => return Ok(()),
            None => self.play_montage(name).map(|()| self.instance.montages.len() - 1)?,
        };
        let is_new = !self.instance.has_advanced;
        let run = self.move_run(at, place)?;
        run.played = played;
        if is_new {
            run.weight = (played as f32 / blend_in.max(1e-9)).min(1.0);
        }
        Ok(())
    }
}
