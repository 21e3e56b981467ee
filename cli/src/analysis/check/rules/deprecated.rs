//! `deprecated`: a function that the platform's version of OpenCL has replaced.

use super::Rule;
use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::process::Step;
use crate::model::Version;
use collector::format::signature::Signature;

/// Each function, the version that deprecated it, and what takes its place. Platforms before 2.0
/// are still in use, so a portable program has reason to keep those that 2.0 replaced.
#[rustfmt::skip]
const REPLACED: &[(&str, Version, Severity, &str)] = &[
    ("clSetCommandQueueProperty", Version(1, 1), Severity::Warning, "create the queue with the properties that it needs"),
    ("clCreateImage2D", Version(1, 2), Severity::Warning, "use clCreateImage"),
    ("clCreateImage3D", Version(1, 2), Severity::Warning, "use clCreateImage"),
    ("clCreateFromGLTexture2D", Version(1, 2), Severity::Warning, "use clCreateFromGLTexture"),
    ("clCreateFromGLTexture3D", Version(1, 2), Severity::Warning, "use clCreateFromGLTexture"),
    ("clEnqueueMarker", Version(1, 2), Severity::Warning, "use clEnqueueMarkerWithWaitList"),
    ("clEnqueueBarrier", Version(1, 2), Severity::Warning, "use clEnqueueBarrierWithWaitList"),
    ("clEnqueueWaitForEvents", Version(1, 2), Severity::Warning, "use clEnqueueBarrierWithWaitList"),
    ("clUnloadCompiler", Version(1, 2), Severity::Warning, "use clUnloadPlatformCompiler"),
    ("clGetExtensionFunctionAddress", Version(1, 2), Severity::Advice,
        "use clGetExtensionFunctionAddressForPlatform, unless the function is the loader's own"),
    ("clCreateCommandQueue", Version(2, 0), Severity::Advice,
        "use clCreateCommandQueueWithProperties, unless the program must run on OpenCL 1.2"),
    ("clCreateSampler", Version(2, 0), Severity::Advice,
        "use clCreateSamplerWithProperties, unless the program must run on OpenCL 1.2"),
    ("clEnqueueTask", Version(2, 0), Severity::Advice, "use clEnqueueNDRangeKernel with one work-item"),
    ("clSetProgramReleaseCallback", Version(3, 0), Severity::Warning, "do the callback's work where the program is released"),
];

#[derive(Default)]
pub struct Deprecated;

impl Rule for Deprecated {
    fn wants(&self, function: &Signature) -> bool {
        REPLACED.iter().any(|(name, ..)| *name == function.name)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let call = step.call;
        let Some(&(name, since, severity, help)) =
            REPLACED.iter().find(|it| it.0 == call.function())
        else {
            return;
        };
        let newest = || step.state.hardware.platforms().map(|platform| platform.version).max();
        let version = step.platform().map(|platform| platform.version).or_else(newest);
        if version.is_none_or(|version| version >= since) {
            let say = || {
                Draft::new(severity, format!("{name} has been deprecated since {since}")).help(help)
            };
            out.add(&call.site(), call.id, name, say);
        }
    }
}
