//! Chooses the best tests that fit in a time.

use std::time::Duration;

/// For tests without a record, where none has one.
const UNKNOWN_SECONDS: f64 = 1.0;

/// Reads `90`, `45s`, `2m`, `1.5h`, `500ms` or `1h 30min`.
pub fn parse(text: &str) -> Result<Duration, String> {
    let is_digit = |letter: char| letter.is_ascii_digit() || letter == '.';
    let read = || {
        let (mut rest, mut seconds) = (text.trim(), None);
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|it| !is_digit(it)).unwrap_or(rest.len()));
            let (unit, tail) = tail.split_at(tail.find(is_digit).unwrap_or(tail.len()));
            let unit = match unit.trim().to_lowercase().as_str() {
                "" if seconds.is_none() && tail.is_empty() => 1.0,
                "ms" => 0.001,
                "s" | "sec" | "second" | "seconds" => 1.0,
                "m" | "min" | "minute" | "minutes" => 60.0,
                "h" | "hour" | "hours" => 3600.0,
                _ => return None,
            };
            (rest, seconds) =
                (tail, Some(seconds.unwrap_or(0.0) + unit * number.parse::<f64>().ok()?));
        }
        Duration::try_from_secs_f64(seconds?).ok().filter(|time| !time.is_zero())
    };
    read().ok_or_else(|| "give a time above zero, as in 90s, 2m or 1h30m".into())
}

/// What a test without a record is taken to need.
pub fn usual_seconds(known: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = known.fold((0.0, 0.0), |(sum, count), seconds| (sum + seconds, count + 1.0));
    if count > 0.0 { sum / count } else { UNKNOWN_SECONDS }
}

/// Takes each of the ranked sets that still fits, whole, and takes its time from `room`.
pub fn fit(sets: Vec<Vec<usize>>, seconds: impl Fn(usize) -> f64, room: &mut f64) -> Vec<usize> {
    let fits = |set: &Vec<usize>| {
        let needed: f64 = set.iter().map(|at| seconds(*at)).sum();
        let fits = needed <= room.max(0.0);
        *room -= if fits { needed } else { 0.0 };
        fits
    };
    sets.into_iter().filter(fits).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, seconds) in [("90", 90.0), (" 2M", 120.0), ("1h 30min", 5400.0), (".5s", 0.5)] {
            assert_eq!(parse(text), Ok(Duration::from_secs_f64(seconds)), "{text}");
        }
        for text in ["", "0", "m", "-1m", "1,5m", "1m30", "1 2", "2 days", "1e400", "1..2s"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_set_that_is_too_long_gives_way_to_later_ones() {
        let mut room = 6.0;
        assert_eq!(fit(vec![vec![3], vec![1, 4], vec![2]], |at| at as f64, &mut room), [3, 2]);
        assert_eq!(room, 1.0);
    }
}
