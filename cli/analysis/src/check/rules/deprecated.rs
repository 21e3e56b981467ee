//! `deprecated`: a function that the platform's version of OpenCL has replaced.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use collector::cl;
use collector::format::signature::Signature;
use model::Version;

/// Each deprecated function, with the version that deprecated it and its replacement. Platforms before
/// 2.0 are still in use, so the functions that 2.0 replaced only get advice.
#[rustfmt::skip]
const REPLACED: &[(usize, Version, Severity, &str)] = &[
    (cl!(clSetCommandQueueProperty), Version(1, 1), Severity::Warning, "create the queue with the properties that it needs"),
    (cl!(clCreateImage2D), Version(1, 2), Severity::Warning, "use clCreateImage"),
    (cl!(clCreateImage3D), Version(1, 2), Severity::Warning, "use clCreateImage"),
    (cl!(clCreateFromGLTexture2D), Version(1, 2), Severity::Warning, "use clCreateFromGLTexture"),
    (cl!(clCreateFromGLTexture3D), Version(1, 2), Severity::Warning, "use clCreateFromGLTexture"),
    (cl!(clEnqueueMarker), Version(1, 2), Severity::Warning, "use clEnqueueMarkerWithWaitList"),
    (cl!(clEnqueueBarrier), Version(1, 2), Severity::Warning, "use clEnqueueBarrierWithWaitList"),
    (cl!(clEnqueueWaitForEvents), Version(1, 2), Severity::Warning, "use clEnqueueBarrierWithWaitList"),
    (cl!(clUnloadCompiler), Version(1, 2), Severity::Warning, "use clUnloadPlatformCompiler"),
    (cl!(clGetExtensionFunctionAddress), Version(1, 2), Severity::Advice,
        "use clGetExtensionFunctionAddressForPlatform, unless the function is the loader's own"),
    (cl!(clCreateCommandQueue), Version(2, 0), Severity::Advice,
        "use clCreateCommandQueueWithProperties, unless the program must run on OpenCL 1.2"),
    (cl!(clCreateSampler), Version(2, 0), Severity::Advice,
        "use clCreateSamplerWithProperties, unless the program must run on OpenCL 1.2"),
    (cl!(clEnqueueTask), Version(2, 0), Severity::Advice, "use clEnqueueNDRangeKernel with one work-item"),
    (cl!(clSetProgramReleaseCallback), Version(3, 0), Severity::Warning, "do the callback's work where the program is released"),
];

#[derive(Default)]
pub struct Deprecated;

impl Rule for Deprecated {
    fn wants(&self, function: &Signature) -> bool {
        REPLACED.iter().any(|(id, ..)| Some(*id) == function.id)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, name) = (step.call, step.call.function());
        let Some(&(_, since, severity, help)) = REPLACED.iter().find(|it| call.is(it.0)) else {
            return;
        };
        let newest = || step.state.hardware.platforms().map(|platform| platform.version).max();
        let version =
            step.state.platform(step.call).map(|platform| platform.version).or_else(newest);
        if version.is_none_or(|version| version >= since) {
            let say = || {
                Diagnostic::new(severity, format!("{name} has been deprecated since {since}"))
                    .help(help)
            };
            out.add(&call.site(), call.id, name, say);
        }
    }
}
