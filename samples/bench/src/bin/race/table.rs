//! The Markdown table of a race.

/// One target, and how the race went for it.
pub struct Row {
    pub case: String,
    pub threads: u64,
    /// The least that the ratio may be, or 0 where it is only reported.
    pub least: f64,
    /// Or why there is none.
    pub figures: Result<Figures, &'static str>,
}

pub struct Figures {
    pub own: f64,
    pub against: String,
    pub theirs: f64,
    pub unit: &'static str,
    /// Above 1, ours is the better figure.
    pub ratio: f64,
}

impl Row {
    pub fn is_met(&self) -> bool {
        self.figures.as_ref().is_ok_and(|figures| figures.ratio >= self.least)
    }
}

/// Three significant digits.
fn rounded(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

pub fn print(rows: &[Row]) {
    println!("| Case | Threads | Hecaton | Against | Its figure | Ratio | Target | Met |");
    println!("| --- | --- | --- | --- | --- | --- | --- | --- |");
    for row @ Row { case, threads, least, figures } in rows {
        let figures = match figures {
            Ok(Figures { own, against, theirs, unit, ratio }) => {
                let [own, theirs, ratio] = [*own, *theirs, *ratio].map(rounded);
                format!("{own}{unit} | {against} | {theirs}{unit} | {ratio}")
            }
            Err(why) => format!("**{why}** | | |"),
        };
        let verdict = match (*least > 0.0, row.is_met()) {
            (true, true) => format!("{} | yes", (least * 1e3).round() / 1e3),
            (true, false) => format!("{} | **no**", (least * 1e3).round() / 1e3),
            (false, _) => "none |".into(),
        };
        println!("| {case} | {threads} | {figures} | {verdict} |");
    }
}
