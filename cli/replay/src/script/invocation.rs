//! One call of a script, with operands that mean the same on any device.

use super::Data;
use collector::api::constants::*;
use collector::api::{Action, Arg, FUNCTIONS, Function, Role, Type};
use collector::cl;
use model::Object;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub enum Operand {
    /// A number, or a null pointer.
    Word(u64),
    /// The script's own.
    Context,
    Queue,
    Device,
    Object(Object),
    /// The address of its handle.
    Handle(Object),
    /// An allocation, and an offset into it.
    Pointer(Object, u64),
    /// The address of these bytes.
    Block(Vec<u8>),
    /// A `cl_image_desc`, without its last member, and the object for that.
    Description([u64; 8], Option<Object>),
    /// The address of these bytes of the host's.
    Sent(Data),
    /// The address of so much room on the host.
    Room(u64),
    /// The place for a launch's event, by which it is timed.
    Event,
    ErrorCode,
}

impl Operand {
    pub const NULL: Self = Self::Word(0);

    /// An array of sizes, or null if it is empty.
    pub fn sizes(sizes: &[u64]) -> Self {
        match sizes {
            [] => Self::NULL,
            _ => Self::Block(sizes.iter().flat_map(|size| size.to_le_bytes()).collect()),
        }
    }

    pub fn object(&self) -> Option<Object> {
        match *self {
            Self::Object(it) | Self::Handle(it) | Self::Pointer(it, _) => Some(it),
            Self::Description(_, parent) => parent,
            _ => None,
        }
    }
}

/// Each pointer among its operands leads to as much as the function reads or writes there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    /// Its position in the API table.
    pub function: usize,
    pub operands: Vec<Operand>,
    /// What it creates.
    pub result: Option<Object>,
}

impl Invocation {
    /// The parameters after `operands` are null, but for an error code.
    pub fn new(function: usize, operands: impl IntoIterator<Item = Operand>) -> Self {
        let mut operands = operands.into_iter();
        let params = FUNCTIONS[function].params.iter();
        let operands = params.map(|param| match param.kind.ty {
            Type::ErrorValue => Operand::ErrorCode,
            _ => operands.next().unwrap_or(Operand::NULL),
        });
        Self { function, operands: operands.collect(), result: None }
    }

    pub fn creating(self, object: Object) -> Self {
        Self { result: Some(object), ..self }
    }

    pub fn finish() -> Self {
        Self::new(cl!(clFinish), [Operand::Queue])
    }

    /// `properties` are as in [`Script::samplers`](super::Script::samplers).
    pub fn create_sampler(name: Object, properties: [u32; 3]) -> Self {
        let properties = properties.map(|property| Operand::Word(property.into()));
        Self::new(cl!(clCreateSampler), [Operand::Context].into_iter().chain(properties))
            .creating(name)
    }

    pub fn entry(&self) -> &'static Function {
        &FUNCTIONS[self.function]
    }

    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.get(self.entry().with_role(role)?)
    }

    /// An operand's number, or zero.
    pub fn word(&self, Arg(position): Arg) -> u64 {
        if let Some(Operand::Word(word)) = self.operands.get(position) { *word } else { 0 }
    }

    /// An operand's array of sizes.
    pub fn words(&self, Arg(position): Arg) -> Vec<u64> {
        let Some(Operand::Block(bytes)) = self.operands.get(position) else { return Vec::new() };
        bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
    }

    pub fn blocks(&self) -> bool {
        self.entry().action == Action::Finish
            || matches!(self.operand(Role::Blocking), Some(Operand::Word(1..)))
    }

    /// The position of the size, if it creates memory that can have a guard zone after it.
    pub fn guarded_size(&self) -> Option<usize> {
        let is_buffer = self.function == cl!(clCreateBuffer)
            && !matches!(self.operand(Role::HostMemory), Some(Operand::Pointer(..)));
        let is_allocation = matches!(self.entry().action, Action::Allocate(_));
        self.entry().with_role(Role::Size).filter(|_| is_buffer || is_allocation)
    }

    /// A device that does not know a hint does without it.
    pub fn may_fail(&self) -> bool {
        self.entry().action == Action::SetExecutionInfo
    }

    /// The same with SVM, for a call of Intel's USM.
    pub fn with_svm(&self) -> Option<Self> {
        const SAME_PARAMETERS: [(usize, usize); 4] = [
            (cl!(clMemBlockingFreeINTEL), cl!(clSVMFree)),
            (cl!(clSetKernelArgMemPointerINTEL), cl!(clSetKernelArgSVMPointer)),
            (cl!(clEnqueueMemcpyINTEL), cl!(clEnqueueSVMMemcpy)),
            (cl!(clEnqueueMemFillINTEL), cl!(clEnqueueSVMMemFill)),
        ];
        if let Action::Allocate(_) = self.entry().action {
            let (flags, size) = (Operand::Word(CL_MEM_READ_WRITE), self.operand(Role::Size)?);
            let call = Self::new(cl!(clSVMAlloc), [Operand::Context, flags, size.clone()]);
            return Some(call.creating(self.result?));
        }
        let (_, function) = SAME_PARAMETERS.into_iter().find(|it| it.0 == self.function)?;
        Some(Self { function, ..self.clone() })
    }
}
