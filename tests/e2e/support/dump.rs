//! The output of `dump --json`, parsed.

use super::Outcome;
use serde_json::Value;

pub struct Dump {
    pub records: Vec<Value>,
    pub warnings: String,
}

impl Dump {
    pub fn parse(outcome: &Outcome) -> Self {
        let records =
            outcome.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { records, warnings: outcome.stderr() }
    }

    pub fn of_type(&self, ty: &str) -> Vec<&Value> {
        self.records.iter().filter(|record| record["type"] == ty).collect()
    }

    pub fn calls(&self, function: &str) -> Vec<&Value> {
        self.records.iter().filter(|record| record["function"] == function).collect()
    }

    /// The only call of a function.
    #[track_caller]
    pub fn call(&self, function: &str) -> &Value {
        let calls = self.calls(function);
        assert_eq!(calls.len(), 1, "calls of {function}");
        calls[0]
    }

    pub fn functions(&self) -> Vec<&str> {
        self.of_type("call").iter().map(|call| call["function"].as_str().unwrap()).collect()
    }

    /// The number that a call of `mark` in setup.h left.
    pub fn mark_of(call: &Value) -> i32 {
        let bytes = hex::decode(call["args"]["arg_value"].as_str().unwrap()).unwrap();
        i32::from_le_bytes(bytes.try_into().unwrap())
    }

    pub fn marks(&self) -> Vec<i32> {
        self.calls("clSetKernelArg").into_iter().map(Self::mark_of).collect()
    }

    /// The steps of `steps` that are in the trace.
    pub fn steps(&self) -> Vec<i32> {
        let calls = self.calls("clSetKernelArg").into_iter();
        calls.filter(|call| call["args"]["arg_index"] == 0).map(Self::mark_of).collect()
    }

    #[track_caller]
    pub fn assert_marks(&self, count: i32) -> &Self {
        let marks = self.marks();
        assert!(marks.iter().copied().eq(0..count), "{} marks, not 0..{count}", marks.len());
        self
    }

    #[track_caller]
    pub fn assert_whole(&self) -> &Self {
        assert_eq!(self.of_type("loss"), Vec::<&Value>::new());
        assert_eq!(self.warnings, "");
        self
    }

    /// Asserts that a loss has `words` in its reason, and that the reader warned of it.
    #[track_caller]
    pub fn loss(&self, words: &str) -> &Value {
        assert!(self.warnings.contains(words), "{words:?} is not in: {}", self.warnings);
        let has_words = |loss: &&Value| loss["reason"].as_str().unwrap().contains(words);
        self.of_type("loss").into_iter().find(has_words).unwrap()
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}
