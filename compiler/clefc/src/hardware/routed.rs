//! Reads the timing of a routed design from nextpnr's log, or from Vivado's log or timing summary.

pub struct Routed {
    /// The fastest clock. None if no path joins two registers.
    pub hertz: Option<u64>,
    pub pin_picoseconds: Option<u64>,
    pub cells: Option<u64>,
}

impl Routed {
    /// Vivado gives slack, against a clock of `hertz`.
    pub fn read(report: &str, hertz: u64) -> Option<Self> {
        Self::from_nextpnr(report).or_else(|| Self::from_vivado(report, hertz))
    }

    /// The figures before routing are estimates.
    fn from_nextpnr(log: &str) -> Option<Self> {
        let (_, routed) = log.rsplit_once("Routing complete")?;
        let figures = |label: &'static str| {
            routed
                .lines()
                .filter(move |line| line.contains(label))
                .filter_map(|line| first_number(line.rsplit_once(": ")?.1))
        };
        Some(Self {
            hertz: figures("Max frequency for clock").map(|megahertz| (megahertz * 1e6).round() as u64).min(),
            pin_picoseconds: figures("Max delay").map(|nanoseconds| (nanoseconds * 1e3).round() as u64).max(),
            cells: log.split_once("ICESTORM_LC:").and_then(|(_, rest)| first_number(rest)).map(|cells| cells as u64),
        })
    }

    fn from_vivado(report: &str, hertz: u64) -> Option<Self> {
        // In the summary, a rule follows the headings.
        let in_summary = || report.split_once("WNS(ns)")?.1.lines().nth(2);
        let in_log =
            || Some(report.rsplit_once("Timing Summary | WNS=").filter(|(before, _)| before.contains("[Route "))?.1);
        let slack = in_summary().or_else(in_log)?.trim_start();
        let period = |slack: f64| 1e9 / hertz as f64 - slack;
        let fastest = match first_number(slack) {
            None if slack.starts_with("NA") || slack.starts_with("inf") => None,
            slack => Some((1e9 / period(slack?)).round() as u64),
        };
        Some(Self { hertz: fastest, pin_picoseconds: None, cells: None })
    }
}

fn first_number(text: &str) -> Option<f64> {
    text.trim_start().split(|letter: char| !letter.is_ascii_digit() && !"-.".contains(letter)).next()?.parse().ok()
}
