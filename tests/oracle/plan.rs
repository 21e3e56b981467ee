//! The random choices that make a program. Any part of a plan can be left out, and what remains still
//! expands to a valid script, so failures are shrunk here.

use crate::script::*;
use fastrand::Rng;

/// The most lines in a plan.
pub const MAX_LINES: usize = 20;

/// What a property needs of its programs. A chance is out of 100.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub chance_of_races: u32,
    pub chance_of_crash: u32,
    pub chance_of_threads: u32,
    /// The chance of enough rounds for `check` to call something a habit.
    pub chance_of_loop: u32,
    /// Whether it is full of what `check` advises against: blocking writes, and waits on the host.
    pub invites_advice: bool,
    /// Whether it is full of what a capture finds hardest: callbacks, and commands that are held back.
    pub invites_stalls: bool,
    /// Whether it ends by printing a hash of all its memory.
    pub prints_memory: bool,
}

/// How a step is ordered after those that it would race with.
#[derive(Clone, Copy, PartialEq)]
pub enum Remedy {
    None,
    WaitList,
    Wait,
    Finish,
    /// It waits for a user event, which the host sets after waiting for the others.
    UserEvent,
}

/// One statement in the program's loop.
#[derive(Clone)]
pub struct Line {
    /// Its number, which it keeps when others are left out.
    pub number: usize,
    pub action: Action,
    pub thread: usize,
    pub pause: usize,
    pub queue: usize,
    pub length: usize,
    pub blocks: bool,
    /// The lines for whose latest commands it waits.
    pub waits: Vec<usize>,
    /// If above one, it is so many commands on neighbouring grains.
    pub copies: usize,
    /// It waits for a new user event, which this thread sets when the program can go no further.
    pub held_by: Option<usize>,
    /// It runs in the callback of that line's latest command.
    pub callback_of: Option<usize>,
    pub remedy: Remedy,
}

#[derive(Clone)]
pub struct Plan {
    pub is_out_of_order: Vec<bool>,
    pub memories: Vec<Memory>,
    pub lines: Vec<Line>,
    pub rounds: usize,
    pub marks_rounds: bool,
    pub prints_memory: bool,
    /// The signal, and whether a kernel faults first.
    pub crash: Option<(i32, bool)>,
}

/// Each program has a random half of the features, because a fault often shows only where the others
/// are absent.
struct Generator {
    random: Rng,
    memories: Vec<Memory>,
    threads: usize,
    queues: usize,
    has_queue_for_each_thread: bool,
    actions: Vec<fn(&mut Self, usize) -> Action>,
    remedies: Vec<Remedy>,
    /// The numbers of copies that lines have yet to get.
    copies: Vec<usize>,
    /// The chance that a place is the first that fits, so that steps meet.
    chance_of_first_place: u32,
    chance_of_wait_list: u32,
    chance_of_user_event: u32,
    chance_of_callback: u32,
}

impl Generator {
    fn new(seed: u64, recipe: &Recipe) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut memories = vec![Memory::Host, Memory::Buffer, Memory::Buffer, Memory::Host];
        let part = |at| Memory::SubBuffer { parent: 1, at };
        let others = [Memory::Svm, Memory::BufferOnHost, part(0), part(256), part(512)];
        memories.extend(others.into_iter().filter(|_| random.u8(..3) == 0));
        let optional: [fn(&mut Self, usize) -> Action; 13] = [
            Self::copy,
            Self::write,
            Self::copy,
            |it, length| Action::Fill(it.on_device(length)),
            |it, length| Action::Map { place: it.on_device(length), writes: it.random.bool() },
            |it, length| {
                let place = it.place(length, |memory| memory == Memory::Host, CONSTANTS);
                Action::Touch { place, writes: it.random.bool() }
            },
            |_, _| Action::Marker,
            |_, _| Action::Barrier,
            |_, _| Action::Finish,
            |_, _| Action::Finish,
            |_, _| Action::Wait,
            |_, _| Action::Poll,
            |_, _| Action::SetUserEvent,
        ];
        let mut actions: Vec<fn(&mut Self, usize) -> Action> = vec![Self::launch; 3];
        actions.extend(optional.into_iter().filter(|_| random.bool()));
        let mut remedies = vec![Remedy::WaitList, Remedy::Wait, Remedy::Finish, Remedy::UserEvent];
        random.shuffle(&mut remedies);
        remedies.truncate(random.usize(1..=4));
        if recipe.invites_advice {
            actions.extend([Self::write as fn(&mut Self, usize) -> Action; 4]);
            remedies = vec![Remedy::Finish, Remedy::Wait];
        }
        if random.u32(..100) < recipe.chance_of_races {
            remedies.truncate(random.usize(..=2));
            remedies.push(Remedy::None);
        }
        let least = if recipe.invites_stalls { 40 } else { 0 };
        let has_threads = random.u32(..100) < recipe.chance_of_threads;
        Self {
            memories,
            threads: if has_threads { random.usize(2..=3) } else { 1 },
            queues: random.usize(1..=3),
            has_queue_for_each_thread: has_threads && random.bool(),
            actions,
            remedies,
            // Each is just beyond a limit that a reader might have.
            copies: [17, 33, 65, 129, 200].into_iter().filter(|_| random.u8(..5) == 0).collect(),
            chance_of_first_place: [0, 70][random.usize(..2)],
            chance_of_wait_list: [0, 20, 60][random.usize(..3)],
            chance_of_user_event: [0, 0, 20][random.usize(..3)].max(least),
            chance_of_callback: [0, 0, 25][random.usize(..3)].max(least),
            random,
        }
    }

    fn happens(&mut self, chance: u32) -> bool {
        self.random.u32(..100) < chance
    }

    fn root(&self, memory: usize) -> usize {
        if let Memory::SubBuffer { parent, .. } = self.memories[memory] { parent } else { memory }
    }

    /// A place in a memory that `fits`, and that shares nothing with the memory `apart_from`.
    fn place(&mut self, length: usize, fits: impl Fn(Memory) -> bool, apart_from: usize) -> Place {
        let is_apart = |it| self.root(it) != self.root(apart_from);
        let all = (1..self.memories.len()).filter(|&it| fits(self.memories[it]) && is_apart(it));
        let all: Vec<_> = all.collect();
        if self.happens(self.chance_of_first_place) {
            return Place { memory: all[0], at: 0 };
        }
        let memory = self.random.choice(all).unwrap();
        let starts = (self.memories[memory].length() - length) / 256;
        Place { memory, at: 256 * self.random.usize(..=starts) }
    }

    fn on_device(&mut self, length: usize) -> Place {
        self.place(length, |memory| memory != Memory::Host, CONSTANTS)
    }

    fn launch(&mut self, length: usize) -> Action {
        use Kernel::*;
        let kernel = self.random.choice([Mix, Mix, Mix, Put, Put, Add, Add, Shade, Idle]).unwrap();
        let to = self.on_device(length);
        let from = self.place(length, |memory| memory != Memory::Host, to.memory);
        Action::Launch { kernel, from, to, slip: Slip::default() }
    }

    fn write(&mut self, length: usize) -> Action {
        Action::Copy { from: Place { memory: CONSTANTS, at: 0 }, to: self.on_device(length) }
    }

    fn copy(&mut self, length: usize) -> Action {
        let one = self.on_device(length);
        // No function copies between SVM and a buffer.
        let is_svm = self.memories[one.memory] == Memory::Svm;
        let fits = |memory| memory == Memory::Host || (!is_svm && memory != Memory::Svm);
        let other = self.place(length, fits, one.memory);
        let (from, to) = if self.random.bool() { (one, other) } else { (other, one) };
        Action::Copy { from, to }
    }

    fn line(&mut self, number: usize, lines: usize) -> Line {
        let thread = self.random.usize(..self.threads);
        let copies = if self.happens(25) { self.copies.pop().unwrap_or(1) } else { 1 };
        let has_copies = copies > 1;
        let length = match self.random.u8(..3) {
            _ if has_copies => copies,
            0 => 256,
            _ => self.random.usize(1..=PART),
        };
        let make = self.random.choice(self.actions.clone()).unwrap();
        let action = if has_copies { self.launch(length) } else { make(self, length) };
        let waits = match action {
            Action::Wait => self.random.usize(1..=4),
            Action::Poll => 1,
            _ if self.happens(self.chance_of_wait_list) => self.random.usize(1..=3),
            _ => 0,
        };
        // A line further down means its command of the round before.
        let other_line =
            |it: &mut Self| (number + lines - it.random.usize(1..=lines.min(4))) % lines;
        Line {
            number,
            action,
            thread,
            pause: if self.happens(30) { self.random.usize(1..400) } else { 0 },
            queue: match self.has_queue_for_each_thread {
                true => thread % self.queues,
                false => self.random.usize(..self.queues),
            },
            length: if has_copies { 1 } else { length },
            blocks: self.random.bool(),
            waits: (0..waits).map(|_| other_line(self)).collect(),
            copies,
            held_by: self
                .happens(self.chance_of_user_event)
                .then(|| self.random.usize(..self.threads)),
            callback_of: self.happens(self.chance_of_callback).then(|| other_line(self)),
            remedy: self.random.choice(&self.remedies).copied().unwrap(),
        }
    }
}

/// Makes the lines around one with many copies a command among those, and a wait for them all.
fn gather(random: &mut Rng, [before, many, after]: &mut [Line; 3]) {
    for line in [&mut *before, after] {
        (line.thread, line.queue) = (many.thread, many.queue);
    }
    let waits = [Action::Finish, Action::Wait, Action::Marker, Action::Barrier];
    (after.action, after.copies) = (random.choice(waits).unwrap(), 1);
    after.waits = vec![before.number, many.number];
}

impl Plan {
    pub fn random(seed: u64, recipe: &Recipe) -> Self {
        let mut it = Generator::new(seed, recipe);
        let is_loop = it.happens(recipe.chance_of_loop);
        if is_loop {
            it.copies.retain(|&copies| copies < 64);
        }
        let count = it.random.usize(2..=if is_loop { 6 } else { MAX_LINES });
        let signal = it.random.choice([0, libc::SIGSEGV, libc::SIGABRT, libc::SIGKILL]).unwrap();
        let mut lines: Vec<_> = (0..count).map(|number| it.line(number, count)).collect();
        for middle in 1..count - 1 {
            if lines[middle].copies > 1 && it.happens(70) {
                gather(&mut it.random, lines[middle - 1..].first_chunk_mut().unwrap());
            }
        }
        Self {
            is_out_of_order: (0..it.queues).map(|_| it.happens(50)).collect(),
            lines,
            rounds: if is_loop { 7 } else { it.random.usize(1..=2) },
            marks_rounds: it.random.bool(),
            prints_memory: recipe.prints_memory,
            crash: it.happens(recipe.chance_of_crash).then(|| (signal, it.happens(30))),
            memories: it.memories,
        }
    }

    /// Plans that each lack something of this one, the boldest cuts first.
    pub fn simpler(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut offer = |applies: bool, change: &dyn Fn(&mut Self)| {
            if applies {
                let mut plan = self.clone();
                change(&mut plan);
                all.push(plan);
            }
        };
        let count = self.lines.len();
        offer(self.rounds > 1, &|it| it.rounds = 1);
        offer(count > 3, &|it| it.lines.truncate(count / 2));
        offer(count > 3, &|it| _ = it.lines.drain(..count / 2));
        (0..count).rev().for_each(|index| offer(true, &|it| _ = it.lines.remove(index)));
        offer(self.crash.is_some(), &|it| it.crash = None);
        offer(self.prints_memory, &|it| it.prints_memory = false);
        offer(self.marks_rounds, &|it| it.marks_rounds = false);
        offer(self.rounds > 2, &|it| it.rounds -= 1);
        for (queue, &is_out_of_order) in self.is_out_of_order.iter().enumerate() {
            offer(is_out_of_order, &|it| it.is_out_of_order[queue] = false);
        }
        for (index, line) in self.lines.iter().enumerate() {
            offer(line.copies > 1, &|it| it.lines[index].copies = 1);
            offer(line.copies > 3, &|it| it.lines[index].copies = line.copies * 2 / 3);
            offer(line.thread > 0, &|it| it.lines[index].thread = 0);
            offer(line.queue > 0, &|it| it.lines[index].queue = 0);
            offer(line.held_by.is_some(), &|it| it.lines[index].held_by = None);
            offer(line.callback_of.is_some(), &|it| it.lines[index].callback_of = None);
            offer(!line.waits.is_empty(), &|it| it.lines[index].waits.clear());
            offer(line.pause > 0, &|it| it.lines[index].pause = 0);
        }
        all
    }
}
