//! Finds by how much a driver's `START` and `END` are ahead of its `QUEUED` and `SUBMIT`.
//!
//! AMD's driver takes the first pair from a clock that counts the time for which the machine was
//! suspended, and the second from one that does not. So the offset is zero on most machines, and
//! jumps at each suspend. Commands that the host carries out have no offset even then.
//!
//! A command starts after it is queued and ends before its times are read, which bounds the offset.
//! Commands whose bounds overlap form a group, and share the largest offset at which none of them
//! starts before it is submitted.

/// The largest clock drift that is considered plausible.
pub const MAX_DRIFT: f64 = 0.01;

/// Some devices' clocks tick only every millisecond, and some drivers put `START` a little early.
const TOLERANCE: i128 = 1_000_000;

/// Drivers that cannot profile answer with constants such as 0, 1, 2 and 3.
const LEAST_READING: u64 = 1000;

/// With more groups than this, a command that is alone in its group is taken to have invalid times.
const FEW_GROUPS: usize = 8;
const MAX_GROUPS: usize = 256;

const NOT_A_CLOCK: &str = "they are not readings of a clock";
const TOO_LONG: &str = "they span more than the host saw pass";

/// A command's times as the driver gave them.
#[derive(Clone, Copy)]
pub struct RawTimes {
    /// Equal to `SUBMIT` unless `has_queued`.
    pub queued: u64,
    /// Intel's runtime for CPUs gives markers and barriers a `QUEUED` of zero, and in an out-of-order
    /// queue a `SUBMIT` of zero too.
    pub has_queued: bool,
    pub submit: u64,
    pub start: u64,
    pub end: u64,
    /// The most device time that can have passed between the enqueue and the reading of the times.
    elapsed: i128,
}

impl RawTimes {
    /// `steps` are the differences between consecutive times. `elapsed` is the host's time from the
    /// enqueue to the reading. Fails if the times are impossible with any offset.
    pub fn new(queued: u64, steps: [i64; 3], elapsed: u64) -> Result<Self, &'static str> {
        let after = |time: u64, step: i64| time.checked_add(step.try_into().ok()?);
        let submit = after(queued, steps[0]).ok_or("SUBMIT before QUEUED")?;
        let start = submit.wrapping_add_signed(steps[1]);
        let end = after(start, steps[2]).ok_or("END before START")?;
        let elapsed = i128::from(elapsed) + i128::from((elapsed as f64 * MAX_DRIFT) as u64);
        let submit = if submit == 0 { start } else { submit };
        let (has_queued, queued) = (queued != 0, if queued == 0 { submit } else { queued });
        if queued.min(start) < LEAST_READING {
            Err(NOT_A_CLOCK)
        } else if i128::from((submit - queued).max(end - start)) > elapsed + TOLERANCE {
            Err(TOO_LONG)
        } else {
            Ok(Self { queued, has_queued, submit, start, end, elapsed })
        }
    }

    /// With a lower offset, the command would have ended after its times were read.
    fn least_offset(&self) -> i128 {
        i128::from(self.end) - i128::from(self.queued) - self.elapsed
    }

    /// With a higher offset, the command would have started before it was queued.
    fn greatest_offset(&self) -> i128 {
        i128::from(self.start) - i128::from(self.queued)
    }

    fn allows(&self, offset: i128) -> bool {
        (self.least_offset() - TOLERANCE..=self.greatest_offset() + TOLERANCE).contains(&offset)
    }

    /// A time on the clock of `QUEUED` by which it may have ended, whatever the offset is.
    pub fn earliest_end(&self) -> u64 {
        let at_once = self.queued.saturating_add(self.end - self.start);
        if self.least_offset() <= 0 { self.end.max(at_once) } else { at_once }
    }

    /// The offset that follows from this command alone.
    pub fn own_offset(&self) -> i128 {
        OffsetGroup::of(self).offset()
    }
}

#[derive(Clone, Copy)]
struct OffsetGroup {
    least: i128,
    greatest: i128,
    /// The least `START` minus `SUBMIT`.
    tightest: i128,
    count: u64,
    /// The first and the last `START`.
    starts: [u64; 2],
}

impl OffsetGroup {
    fn of(times: &RawTimes) -> Self {
        Self {
            least: times.least_offset(),
            greatest: times.greatest_offset(),
            tightest: i128::from(times.start) - i128::from(times.submit),
            count: 1,
            starts: [times.start; 2],
        }
    }

    fn joined(&self, other: &Self) -> Option<Self> {
        let (least, greatest) = (self.least.max(other.least), self.greatest.min(other.greatest));
        (least <= greatest + TOLERANCE).then(|| Self {
            least,
            greatest,
            tightest: self.tightest.min(other.tightest),
            count: self.count + other.count,
            starts: [self.starts[0].min(other.starts[0]), self.starts[1].max(other.starts[1])],
        })
    }

    /// The group's offset, which is zero unless its times rule that out.
    fn offset(&self) -> i128 {
        let is_ahead = self.least > TOLERANCE || (self.least > 0 && self.tightest >= self.least);
        let is_behind = self.greatest < -TOLERANCE;
        if is_ahead || is_behind { self.tightest.max(self.least.min(self.greatest)) } else { 0 }
    }

    /// When its commands started, on the clock of `QUEUED`.
    fn span(&self) -> [i128; 2] {
        self.starts.map(|start| i128::from(start) - self.offset())
    }
}

/// The groups of one device's commands, the most recent first.
#[derive(Default)]
pub struct Offsets(Vec<OffsetGroup>);

impl Offsets {
    pub fn add(&mut self, times: &RawTimes) {
        let new = OffsetGroup::of(times);
        let mut groups = self.0.iter().enumerate();
        match groups.find_map(|(position, group)| Some((position, group.joined(&new)?))) {
            Some((position, group)) => {
                self.0[position] = group;
                self.0[..=position].rotate_right(1);
            }
            None => {
                if self.0.len() == MAX_GROUPS {
                    let smallest = (0..MAX_GROUPS).min_by_key(|&position| self.0[position].count);
                    self.0.remove(smallest.unwrap_or(0));
                }
                self.0.insert(0, new);
            }
        }
    }

    /// Drops the implausible groups. An offset is kept if commands with different starts agree on it, or
    /// if there are few groups and no other offset was in force both before and after it.
    pub fn finish(mut self) -> Self {
        let all = self.0.clone();
        self.0.retain(|group| {
            let [at, last] = group.span();
            let latest = i128::from(group.starts[0]) - group.least;
            let surrounds = |other: &OffsetGroup| other.span()[0] < at && latest < other.span()[1];
            group.offset() == 0
                || at != last
                || (group.count == 1 && all.len() <= FEW_GROUPS && !all.iter().any(surrounds))
        });
        self
    }

    /// The offset for a command that has been added: of the offsets that its times allow, the one that
    /// was in force nearest to its start.
    pub fn of(&self, times: &RawTimes) -> Result<i128, &'static str> {
        let distance = |group: &&OffsetGroup| {
            let [first, last] = group.starts;
            first.saturating_sub(times.start).max(times.start.saturating_sub(last))
        };
        let possible = self.0.iter().filter(|group| times.allows(group.offset()));
        match possible.min_by_key(distance) {
            Some(group) => Ok(group.offset()),
            None if times.allows(0) => Ok(0),
            None if times.start < times.submit => Err("START before SUBMIT"),
            None => Err(TOO_LONG),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000_000_000;

    /// The offsets of commands of 2 µs that come every 10 ms, each with its START this far after
    /// its SUBMIT.
    fn offsets(delays: &[i64]) -> Vec<Result<i64, &'static str>> {
        let queued = |index: usize| 9 * HOUR as u64 + index as u64 * 10_000_000;
        let times = |(index, &delay)| RawTimes::new(queued(index), [400, delay, 2000], 50_000);
        let all: Vec<_> = delays.iter().enumerate().map(times).map(Result::unwrap).collect();
        let mut offsets = Offsets::default();
        all.iter().for_each(|times| offsets.add(times));
        let offsets = offsets.finish();
        all.iter().map(|times| offsets.of(times).map(|offset| offset as i64)).collect()
    }

    #[test]
    fn nonsense_is_named() {
        let fault = |queued, steps| RawTimes::new(queued, steps, 5000).err();
        assert_eq!(fault(9000, [0, 10, 4000]), None);
        assert_eq!(fault(9000, [-1, 10, 100]), Some("SUBMIT before QUEUED"));
        assert_eq!(fault(9000, [10, 10, -1]), Some("END before START"));
        assert_eq!(fault(0, [1 << 40, 10, 100]), None);
        assert_eq!(fault(0, [0, 1 << 40, 100]), None);
        assert_eq!(fault(0, [1, 1, 1]), Some(NOT_A_CLOCK));
        assert_eq!(fault(9000, [10, -9010, 0]), Some(NOT_A_CLOCK));
        assert_eq!(fault(9000, [0, 0, 1 << 40]), Some(TOO_LONG));
    }

    #[test]
    fn a_start_that_is_a_little_early_is_no_offset() {
        assert_eq!(offsets(&[-300, 5000, -80_000]), [Ok(0); 3]);
    }

    #[test]
    fn an_offset_may_have_either_sign_and_any_size() {
        for offset in [HOUR, -HOUR, 2_000_000_000, 300_000] {
            assert_eq!(offsets(&[offset + 900, offset, offset + 7000]), [Ok(offset); 3]);
        }
    }

    #[test]
    fn it_may_jump_even_before_the_last_command() {
        let delays = [0, 0, HOUR, HOUR, 2 * HOUR];
        assert_eq!(offsets(&delays), delays.map(Ok));
    }

    #[test]
    fn commands_on_the_host_may_have_none_among_those_that_do() {
        let delays = [HOUR, 0, HOUR, 0, HOUR];
        assert_eq!(offsets(&delays), delays.map(Ok));
    }

    #[test]
    fn a_stray_time_is_refused() {
        assert_eq!(
            offsets(&[0, HOUR, 0, -HOUR, 0]),
            [Ok(0), Err(TOO_LONG), Ok(0), Err("START before SUBMIT"), Ok(0)]
        );
    }

    #[test]
    fn random_and_constant_times_are_refused() {
        let mut random = fastrand::Rng::with_seed(1);
        let delays: Vec<_> = (0..3000).map(|_| random.i64(HOUR..1 << 62)).collect();
        assert!(offsets(&delays).iter().all(Result::is_err));
        let constant: Vec<_> = (0..20).map(|index| HOUR - index * 10_000_000).collect();
        assert!(offsets(&constant).iter().all(Result::is_err));
    }
}
