//! The kinds of fault.

use serde::ser::{Serialize, SerializeMap, Serializer};

/// What stopped a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
    /// The driver's number for it, which is never 0.
    Code(u32),
    /// A trap has no number: its warp is only marked as stopped.
    Trap,
}

const SANITIZER: &str = "compute-sanitizer gives the address and the allocation nearest to it.";
const STACK: &str =
    "Look for deep recursion and large local arrays, or raise the stack size limit.";
const JUMP: &str =
    "Look for a bad function pointer, or an object with virtual functions from the host.";
const CLUSTER: &str =
    "Synchronise the cluster before its blocks use each other, and before any ends.";

/// The number, its name in JSON, what the kernel did, and help.
#[rustfmt::skip]
const KNOWN: &[(u32, &str, &str, Option<&str>)] = &[
    (1, "lane_illegal_address", "used an address outside any allocation", Some(SANITIZER)),
    (2, "lane_stack_overflow", "overran its stack", Some(STACK)),
    (3, "device_stack_overflow", "overran its stack", Some(STACK)),
    (4, "illegal_instruction", "reached an instruction that the GPU cannot execute", Some("Look for a bad function pointer, or a barrier or matrix instruction used wrongly.")),
    (5, "out_of_range_address", "used an address outside its shared memory or its stack", Some("Check indices into shared and local arrays, the launch's shared memory, and the depth of recursion.")),
    (6, "misaligned_address", "used an address that is not a multiple of the access's size", Some("Look for a cast to a wider type, such as float4. compute-sanitizer gives the address.")),
    (7, "invalid_address_space", "applied an instruction to the wrong kind of memory", Some("Look for an atomic on a local variable.")),
    (8, "invalid_pc", "jumped to an address that holds no code", Some(JUMP)),
    (9, "hardware_stack_overflow", "overran or damaged its call stack", Some(STACK)),
    (10, "device_illegal_address", "used an address outside any allocation", Some(SANITIZER)),
    (11, "lane_misaligned_address", "used an address that is not a multiple of the access's size", None),
    (12, "assert", "failed an assertion", Some("The program printed the condition to standard error.")),
    (14, "illegal_address", "used an address outside any allocation", Some(SANITIZER)),
    (17, "cluster_out_of_range_address", "used an address outside its cluster's shared memory", None),
    (18, "cluster_block_not_present", "used a block of its cluster that was not running", Some(CLUSTER)),
    (19, "stack_canary", "overwrote the guard of its stack", Some("Check indices into local arrays.")),
    (20, "tensor_memory_access", "used tensor memory that it did not hold", None),
    (21, "tensor_memory_leak", "ended while it still held tensor memory", None),
    (22, "call_requires_newer_driver", "made a call that this driver is too old for", None),
    (23, "misaligned_pc", "jumped into the middle of an instruction", Some(JUMP)),
    (24, "pc_overflow", "ran past the end of the address space", Some(JUMP)),
    (25, "misaligned_register", "used a misaligned register", None),
    (26, "illegal_instruction_encoding", "reached bytes that are no instruction", Some(JUMP)),
    (27, "illegal_instruction_parameter", "gave an instruction an operand that it does not take", None),
    (28, "out_of_range_register", "used a register that it does not have", None),
    (29, "invalid_constant_address", "used an address outside its constant memory", Some("Check indices into __constant__ arrays and the kernel's parameters.")),
    (30, "mmu_fault", "used an address outside any allocation", Some(SANITIZER)),
    (31, "barrier_arrival", "arrived at an mbarrier that expected no more arrivals, or was locked", None),
    (32, "cluster_poison", "met an uncorrectable memory error in its cluster", None),
    (33, "api_stack_error", "passed the limit on its stack", Some(STACK)),
    (34, "block_not_present", "used a block of its cluster that was not running", Some(CLUSTER)),
    (35, "stack_overflow", "overran its stack", Some(STACK)),
];

impl Exception {
    pub const ASSERT: Self = Self::Code(12);

    /// Whether the threads stop right after the instruction. After other faults they run on a little.
    pub fn stops_at_once(self) -> bool {
        matches!(self, Self::Trap | Self::ASSERT)
    }

    /// Whether the fault comes from the memory system, so late that its thread may well have ended.
    pub fn is_noticed_late(self) -> bool {
        matches!(self, Self::Code(10 | 14 | 30))
    }

    /// What the kernel did, as the rest of a sentence about it.
    pub fn description(self) -> String {
        match (self, self.known()) {
            (_, Some(&(_, _, description, _))) => description.into(),
            (Self::Trap, _) => "reached a trap instruction".into(),
            (Self::Code(code), _) => format!("raised exception {code}, which is not known here"),
        }
    }

    pub fn help(self) -> Option<&'static str> {
        match self {
            Self::Trap => {
                Some("A trap is deliberate: look for __trap(), a failed check or a panic.")
            }
            Self::Code(_) => self.known()?.3,
        }
    }

    fn known(self) -> Option<&'static (u32, &'static str, &'static str, Option<&'static str>)> {
        KNOWN.iter().find(|row| self == Self::Code(row.0))
    }
}

impl Serialize for Exception {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (name, code) = match *self {
            Self::Trap => ("trap", None),
            Self::Code(code) => (self.known().map_or("unknown", |row| row.1), Some(code)),
        };
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("exception", name)?;
        map.serialize_entry("exception_code", &code)?;
        map.serialize_entry("description", &self.description())?;
        map.end()
    }
}
