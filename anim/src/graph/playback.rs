//! The clips that a game plays by name, and the cross-fade between them.

/// Where a clip starts: at its end, if it plays once and backwards.
#[inline]
pub(crate) fn first_phase(looping: bool, speed: f32, duration: f32) -> f64 {
    f64::from(!looping && speed < 0.0 && duration > 0.0)
}

/// What a playback's `phase` means. Until a step, its direction and looping may still be set.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Progress {
    New,
    Sought,
    Playing,
}

/// A clip that the game plays by name. It loops until it is told otherwise.
#[derive(Clone, Debug)]
pub struct Playback {
    /// In loops of the clip.
    phase: f64,
    pub(crate) duration: f32,
    pub(crate) speed: f32,
    pub(crate) weight: f32,
    /// Seconds to add in the next step.
    pub(crate) stepped: f32,
    pub(crate) clip: u16,
    pub(crate) looping: bool,
    progress: Progress,
}

fn finite_or_zero(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

impl Playback {
    pub(crate) fn new(clip: usize, duration: f32) -> Self {
        Self {
            phase: 0.0,
            duration,
            speed: 1.0,
            weight: 1.0,
            stepped: 0.0,
            clip: clip as u16,
            looping: true,
            progress: Progress::New,
        }
    }

    /// Plays to the end and holds it. If its first step is backwards, it starts from the end.
    pub fn once(&mut self) -> &mut Self {
        if self.progress == Progress::Playing {
            self.phase = self.position();
        }
        self.looping = false;
        self
    }

    /// Plays at this many times the clip's own speed. Below 0 it plays backwards, and NaN or
    /// infinity stops it.
    pub fn set_speed(&mut self, speed: f32) -> &mut Self {
        self.speed = finite_or_zero(speed);
        self
    }

    /// Sets its share among the clips that are mixed. The shares need not add up to 1, and NaN or
    /// less than 0 counts as 0.
    pub fn set_weight(&mut self, weight: f32) -> &mut Self {
        self.weight = finite_or_zero(weight.clamp(0.0, 1e9));
        self
    }

    /// Jumps to `seconds`, with no notifies and no root motion.
    pub fn seek(&mut self, seconds: f32) -> &mut Self {
        (self.phase, self.progress) =
            (self.loops(finite_or_zero(seconds).into()), Progress::Sought);
        self
    }

    /// Moves by `seconds` in the next step, with the notifies and root motion of playing that far.
    pub fn step(&mut self, seconds: f32) -> &mut Self {
        self.stepped = (self.stepped + finite_or_zero(seconds)).clamp(f32::MIN, f32::MAX);
        self
    }

    /// How far into the clip it is, as [`seek`](Self::seek) takes it.
    pub fn seconds(&self) -> f32 {
        (self.position() * f64::from(self.duration)) as f32
    }

    /// Whether it plays once and has reached the end that it is playing towards.
    pub fn is_finished(&self) -> bool {
        self.remaining() == 0.0
    }

    /// The seconds until it is finished.
    #[inline]
    pub(crate) fn remaining(&self) -> f64 {
        match self.looping {
            true => f64::INFINITY,
            false => seconds_to_end(self.phase(), self.speed, self.duration),
        }
    }

    #[inline]
    pub(crate) fn phase(&self) -> f64 {
        match self.progress {
            Progress::New => first_phase(self.looping, self.speed, self.duration),
            // A great number of loops would leave no precision for the steps that follow.
            Progress::Sought if self.looping && self.phase.abs() > 1.0 => self.phase.fract(),
            _ => self.phase,
        }
    }

    #[inline]
    pub(crate) fn play_to(&mut self, phase: f64) {
        (self.phase, self.progress) = (phase, Progress::Playing);
    }

    fn position(&self) -> f64 {
        let phase = self.phase();
        if self.looping { phase - phase.floor() } else { phase.clamp(0.0, 1.0) }
    }

    #[inline]
    pub(crate) fn loops(&self, seconds: f64) -> f64 {
        if self.duration > 0.0 { seconds / f64::from(self.duration) } else { 0.0 }
    }
}

/// The seconds until a clip that plays once reaches the end that it is playing towards.
#[inline]
pub(crate) fn seconds_to_end(phase: f64, speed: f32, duration: f32) -> f64 {
    let left = if speed < 0.0 { phase } else { 1.0 - phase };
    left.clamp(0.0, 1.0) * f64::from(duration) / f64::from(speed.abs()).max(1e-60)
}

/// A cross-fade from all that was shown when it began to the playbacks that were started since.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fade {
    /// How many playbacks, from the first, are fading out.
    pub outgoing: u16,
    /// The share of the pose that is still the old one, and how much of it goes in a second.
    pub left: f32,
    pub rate: f32,
    /// The weights of the rest pose and of the held pose, beside the outgoing playbacks'.
    pub rest: f32,
    pub held: f32,
}

/// What each part of a fade counts for. Together they add up to 1.
pub(crate) struct Shares {
    outgoing: usize,
    /// From a weight to a share, for the outgoing playbacks and for the others.
    factors: [f64; 2],
    pub rest: f32,
    pub held: f32,
}

impl Fade {
    #[inline]
    pub fn shares(self, playbacks: &[Playback]) -> Shares {
        let outgoing = usize::from(self.outgoing);
        let mut shares = Shares { outgoing, factors: [0.0; 2], rest: 0.0, held: 0.0 };
        // A side with no weight at all shows the rest pose.
        let mut factor = |side: &[Playback], others: f32, share: f32| {
            let total = side.iter().fold(others, |total, playback| total + playback.weight);
            if total > 0.0 {
                return f64::from(share) / f64::from(total);
            }
            shares.rest += share;
            0.0
        };
        let new = factor(&playbacks[outgoing..], 0.0, 1.0 - self.left);
        if self.left > 0.0 {
            let old = factor(&playbacks[..outgoing], self.rest + self.held, self.left);
            shares.factors[0] = old;
            shares.rest += (f64::from(self.rest) * old) as f32;
            shares.held = (f64::from(self.held) * old) as f32;
        }
        shares.factors[1] = new;
        shares
    }
}

impl Shares {
    /// The share of the playback at `index`.
    #[inline]
    pub fn of(&self, index: usize, playback: &Playback) -> f32 {
        (f64::from(playback.weight) * self.factors[usize::from(index >= self.outgoing)]) as f32
    }
}
