//! Every reader has the same answer to what a call waited for.

use crate::reports::drive;
use crate::support::*;
use serde_json::Value;

#[test]
fn a_wait_is_charged_to_what_it_waited_for_and_links_to_it() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("waits_across_queues")]).ok();
    let (dump, summary) = (sandbox.dump(), sandbox.summary());
    let overlap = |function, command: &Value| {
        let wait = dump.call(function);
        let (start, end) =
            (|it: &Value| number(&it["start_ns"]), |it: &Value| number(&it["end_ns"]));
        end(wait).min(end(command)).saturating_sub(start(wait).max(start(command)))
    };
    let commands = dump.of_type("command");
    let of_kernel = |is_kernel| commands.iter().find(|it| it["kernel"].is_string() == is_kernel);
    let charged = |name| {
        let mut causes = summary["waiting"]["causes"].as_array().unwrap().iter();
        causes.find(|it| it["command"] == name).map_or(0, |it| number(&it["total_ns"]))
    };
    assert_eq!(charged("k"), overlap("clWaitForEvents", of_kernel(true).unwrap()));
    assert_eq!(charged("read buffer"), overlap("clFinish", of_kernel(false).unwrap()));
    drive(&sandbox, &[TRACE], "hostWaits", "");
}
