//! The rate limit and the overhead budget. Times count from any one moment.

use std::time::Duration;

use crate::settings::Settings;

/// Time that went unused is saved up to this much, so that a rare call is not lost to the last one.
const SAVINGS: Duration = Duration::from_secs(1);

pub struct Pace {
    budget: f64,
    gap: Duration,
    /// When the budget will have paid for all work so far.
    paid: Duration,
    next_test: Duration,
}

impl Pace {
    pub fn new(settings: &Settings) -> Self {
        let gap =
            settings.max_per_minute.map_or(Duration::ZERO, |it| Duration::from_secs(60) / it.0);
        Self { budget: settings.budget.0, gap, paid: Duration::ZERO, next_test: Duration::ZERO }
    }

    /// Takes the cost of an activation that has just ended. Returns when the next may begin.
    pub fn charge(&mut self, now: Duration, cost: Duration, has_tested: bool) -> Duration {
        let price = Duration::try_from_secs_f64(cost.as_secs_f64() / self.budget);
        let start = self.paid.max(now.saturating_sub(SAVINGS + cost));
        self.paid = start.saturating_add(price.unwrap_or(Duration::MAX));
        if has_tested {
            self.next_test = now + self.gap;
        }
        self.paid.max(self.next_test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Count, Share};

    fn tests_in_a_minute(settings: Settings) -> u32 {
        let (mut pace, cost) = (Pace::new(&settings), Duration::from_millis(1));
        let (mut now, mut count) = (Duration::ZERO, 0);
        while now < Duration::from_secs(60) {
            (now, count) = (pace.charge(now + cost, cost, true).max(now + cost), count + 1);
        }
        count
    }

    #[test]
    fn the_stricter_of_the_two_limits_decides() {
        let paced = |budget, most: Option<u32>| {
            tests_in_a_minute(Settings {
                budget: Share(budget),
                max_per_minute: most.map(Count),
                ..Settings::default()
            })
        };
        assert_eq!(paced(0.01, None), 600);
        assert_eq!(paced(0.01, Some(30)), 30);
        assert_eq!(paced(1.0, None), 60_000);
        assert_eq!(paced(0.0, None), 1);
    }
}
