//! Shows which numbers a kernel writes where its memory held the result already. Those numbers get
//! other bytes, the poison, before a further run.

/// The bytes of each region.
type Contents = [Vec<u8>];

pub struct Poison<'a> {
    before: &'a Contents,
    after: &'a Contents,
    /// The launch's inputs, with the poison.
    pub inputs: Vec<Vec<u8>>,
    /// Each region that may have poison, with the size of its numbers.
    regions: Vec<(usize, usize)>,
    /// How many numbers are poisoned.
    pub count: u64,
}

/// The numbers of one region that the captured kernel writes and a variant does not.
pub struct Unwritten {
    pub region: usize,
    /// Those to which the captured kernel gives their captured values again.
    pub certain: u64,
    /// Those to which it gives other values, because it also reads the poison.
    pub doubtful: u64,
}

impl<'a> Poison<'a> {
    /// Poisons the numbers that the captured launch left unchanged, in these regions.
    pub fn new([before, after]: [&'a Contents; 2], regions: Vec<(usize, usize)>) -> Self {
        let (mut inputs, mut count) = (before.to_vec(), 0);
        for &(region, size) in &regions {
            let pairs = inputs[region].chunks_mut(size).zip(after[region].chunks(size));
            for (number, _) in pairs.filter(|(before, after)| before == after) {
                number.iter_mut().for_each(|byte| *byte ^= 0xA5);
                count += 1;
            }
        }
        Self { before, after, inputs, regions, count }
    }

    /// Each poisoned number of a region: its poison, its captured result, and what two runs left.
    fn numbers<'b>(
        &'b self,
        (region, size): (usize, usize),
        [one, other]: [&'b Contents; 2],
    ) -> impl Iterator<Item = [&'b [u8]; 4]> {
        let before = &self.before[region];
        let places = (0..before.len()).step_by(size).map(move |at| at..before.len().min(at + size));
        places.filter_map(move |place| {
            let all = [&self.inputs, self.after, one, other].map(|it| &it[region][place.clone()]);
            (before[place] != *all[0]).then_some(all)
        })
    }

    /// How many numbers a run has left poisoned.
    pub fn left_by(&self, run: &Contents) -> u64 {
        let numbers = self.regions.iter().flat_map(|&region| self.numbers(region, [run; 2]));
        numbers.filter(|[poison, _, left, _]| left == poison).count() as u64
    }

    /// `runs` are what a variant has left, and what the captured kernel has.
    pub fn unwritten(&self, runs: [&Contents; 2]) -> Vec<Unwritten> {
        let each = self.regions.iter().map(|&region| {
            let mut found = Unwritten { region: region.0, certain: 0, doubtful: 0 };
            for [poison, result, variant, original] in self.numbers(region, runs) {
                let is_unwritten = variant == poison && original != poison;
                found.certain += u64::from(is_unwritten && original == result);
                found.doubtful += u64::from(is_unwritten && original != result);
            }
            found
        });
        each.collect()
    }
}
