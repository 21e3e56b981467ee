//! The small kernels that find a device's peaks.

use kernel::count::Number;

/// Chains of operations that do not wait for each other. That many keep any device's pipelines full.
const CHAINS: u64 = 12;

/// What a kernel does with the memory that it streams through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Read,
    Write,
    Update,
}

/// Each has a unit, of which it measures the nanoseconds on the whole device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Benchmark {
    /// A launch that does nothing.
    Launch,
    /// A work-group that does nothing.
    WorkGroup,
    /// A launch that goes once through two to the power of so many bytes.
    Stream(Stream, u32),
    /// An instruction for one work-item and one component.
    Instruction(Number),
    /// A call, or `/`, with the build options that make it faster.
    Function(String, Number, &'static str),
    /// A pass of a warp's request.
    CachePass,
    LocalPass,
    ConstantPass,
    /// A store of a few bytes into a sector of their own.
    ScatteredStore,
    /// An atomic on an address that all work-items use.
    Atomic,
}

/// What a benchmark's kernel is shaped by.
pub struct Device {
    pub is_cpu: bool,
    pub units: u64,
    /// The floats in a vector that fills its registers.
    pub width: u64,
    pub group: u64,
    /// The distance at which each lane takes a pass of its own: in local memory, and in the first cache.
    pub collision_bytes: [u64; 2],
}

/// A kernel `peak(data, n, stride, a, b)`. `a` and `b` are 0.001 and 0.7, and `stride` is 1.
pub struct Kernel {
    pub source: String,
    pub options: &'static str,
    pub items: u64,
    pub buffer_bytes: u64,
    /// The units for each of the `n` iterations. None if it has no loop, and then the launch is the unit.
    pub units: Option<f64>,
}

fn vector(scalar: &str, width: u64) -> String {
    if width > 1 { format!("{scalar}{width}") } else { scalar.into() }
}

/// A loop over independent chains. `step` is what one iteration does to `x` and `y`.
fn chains(scalar: &str, width: u64, count: u64, step: &str) -> String {
    let ty = vector(scalar, width);
    let each = |text: &dyn Fn(u64) -> String| (0..count).map(text).collect::<String>();
    let start = each(&|at| {
        format!(
            "T x{at} = ((global T *)data)[id % 64 + {at}] + (T)(({scalar})(id % 4 + {at})), y{at} = x{at} * x{at};\n"
        )
    });
    let step =
        each(&|at| step.replace("$x", &format!("x{at}")).replace("$y", &format!("y{at}")) + "\n")
            .repeat(4);
    let sum = each(&|at| format!("x{at} + y{at} + "));
    format!(
        "typedef {ty} T; const T p = (T)(({scalar})(a + stride - 1)), q = (T)(({scalar})b), r = (T)(({scalar})(n * 40503u));\n\
         {start}for (uint i = 0; i < n; i++) {{\n{step}}}\nif (stride == 0) ((global T *)data)[id] = {sum}p;"
    )
}

/// A loop of loads from `array`, in which neighbouring work-items are `distance` bytes apart. No two loads of a
/// work-item are known to have the same address, so a compiler can leave none out.
fn colliding(array: &str, distance: u64, length: u64) -> String {
    let (step, mask) = (distance / 4, length - 1);
    let loads = (0..8).map(|at| format!("sum += {array}[(at + {at} * stride) & {mask}];\n"));
    format!(
        "float sum = 0; uint at = get_local_id(0) % 64 * {step} * stride;\n\
         for (uint i = 0; i < n; i++, at += 8 * stride) {{\n{}}}\nif (sum == b) data[id] = sum;",
        loads.collect::<String>()
    )
}

impl Benchmark {
    /// Its key in the file of a device's peaks.
    pub fn name(&self) -> String {
        match self {
            Self::Launch => "launch".into(),
            Self::WorkGroup => "work-group".into(),
            Self::Stream(kind, power) => {
                format!("{} {} bytes", ["read", "write", "update"][*kind as usize], 1u64 << power)
            }
            Self::Instruction(number) => format!("{} instruction", number.name()),
            Self::Function(name, number, options) => {
                format!("{} {name} {options}", number.name()).trim().into()
            }
            Self::CachePass => "cache pass".into(),
            Self::LocalPass => "local pass".into(),
            Self::ConstantPass => "constant pass".into(),
            Self::ScatteredStore => "scattered store".into(),
            Self::Atomic => "atomic".into(),
        }
    }

    /// Its nanoseconds on one core of a typical GPU at 1 GHz. They rank findings where nothing is timed.
    pub fn nominal(&self) -> f64 {
        match self {
            Self::Launch => 0.0,
            Self::WorkGroup => 20.0,
            Self::Stream(kind, power) => {
                (1u64 << power) as f64 / if *kind == Stream::Update { 7.0 } else { 14.0 }
            }
            Self::Instruction(Number::Double) => 1.0 / 16.0,
            Self::Instruction(Number::Integer) => 1.0 / 64.0,
            Self::Instruction(_) => 1.0 / 128.0,
            Self::Function(_, Number::Double, _) => 1.0,
            Self::Function(..) => 1.0 / 8.0,
            Self::CachePass | Self::LocalPass => 1.0,
            Self::ConstantPass | Self::ScatteredStore => 2.0,
            Self::Atomic => 100.0,
        }
    }

    pub fn kernel(&self, device: &Device) -> Kernel {
        let items = device.units * if device.is_cpu { 8 * device.group } else { 4096 };
        let items = items.next_multiple_of(device.group);
        let of_type = |number: Number| match number {
            Number::Double => ("double", (device.width / 2).max(1)),
            Number::Integer => ("uint", device.width),
            _ => (number.name(), device.width),
        };
        let mut kernel = Kernel {
            source: String::new(),
            options: "",
            items,
            buffer_bytes: 1 << 20,
            units: None,
        };
        let mut head = String::new();
        let (body, of_item) = match self {
            Self::Launch => {
                kernel.items = device.group;
                (String::new(), 0)
            }
            Self::WorkGroup => {
                kernel.items = device.group << 16;
                (String::new(), 0)
            }
            Self::Stream(kind, power) => {
                let width = if device.is_cpu { 16 } else { 4 };
                (kernel.items, kernel.buffer_bytes) = ((1 << power) / (4 * width), 1 << power);
                let work = match kind {
                    Stream::Read => "if (any(*own == b)) data[0] = a;",
                    Stream::Write => "*own = a;",
                    Stream::Update => "*own += a;",
                };
                (format!("global float{width} *own = (global float{width} *)data + id; {work}"), 0)
            }
            // Each statement is one instruction where three operands can be combined.
            Self::Instruction(Number::Integer) => {
                let step = "$x = $x + $y + r; $y = ($y & r) ^ $x;";
                (chains("uint", device.width, CHAINS / 2, step), 4 * CHAINS * device.width)
            }
            Self::Instruction(number) => {
                let (scalar, width) = of_type(*number);
                (chains(scalar, width, CHAINS, "$x = $x * p + q;"), 4 * CHAINS * width)
            }
            Self::Function(name, number, options) => {
                let (scalar, width) = of_type(*number);
                let step = match name.trim_start_matches("native_").trim_start_matches("half_") {
                    "/" if *number == Number::Integer => "$x = $y / ($x | 1) + r;".into(),
                    "/" => "$x = $y / ($x + q);".into(),
                    "sincos" => "$x = sincos($x * p + $y * p + q, &$y);".into(),
                    "pown" | "rootn" => {
                        format!("$x = {name}($x * p + q, ({})(stride + 2));", vector("int", width))
                    }
                    "atan2" | "atan2pi" | "divide" | "fmod" | "hypot" | "pow" | "powr"
                    | "remainder" => {
                        format!("$x = {name}($x * p + q, $x);")
                    }
                    _ => format!("$x = {name}($x * p + q);"),
                };
                kernel.options = options;
                (chains(scalar, width, 2, &step), 4 * 2 * width)
            }
            Self::CachePass => (colliding("data", device.collision_bytes[1], 2048), 8),
            Self::LocalPass => {
                let fill = "local float tile[2048];\n\
                    for (uint i = get_local_id(0); i < 2048; i += get_local_size(0)) tile[i] = data[i];\n\
                    barrier(CLK_LOCAL_MEM_FENCE);\n";
                (fill.to_owned() + &colliding("tile", device.collision_bytes[0], 2048), 8)
            }
            Self::ConstantPass => {
                head = format!(
                    "constant float table[64] = {{{}}};\n",
                    (1..=64).map(|it| format!("{it},")).collect::<String>()
                );
                (colliding("table", 4, 64), 8)
            }
            Self::ScatteredStore => {
                kernel.buffer_bytes = 4 << 20;
                ("for (uint i = 0; i < n; i++) data[(id + i * 4099) * 8 * stride & 0xfffff] = a;".into(), 1)
            }
            Self::Atomic => {
                kernel.items = (device.units * device.group).min(1 << 15);
                ("for (uint i = 0; i < n; i++) atomic_add((global uint *)data + (id & (stride - 1)), i);".into(), 1)
            }
        };
        for (number, extension) in [(Number::Half, "fp16"), (Number::Double, "fp64")] {
            if matches!(self, Self::Instruction(own) | Self::Function(_, own, _) if *own == number)
            {
                head += &format!("#pragma OPENCL EXTENSION cl_khr_{extension} : enable\n");
            }
        }
        kernel.units = (of_item > 0).then_some((of_item * kernel.items) as f64);
        kernel.source = format!(
            "{head}kernel void peak(global float *data, uint n, uint stride, float a, float b) {{\n\
             size_t id = get_global_id(0);\n{body}\n}}\n"
        );
        kernel
    }
}
