//! Which resources exist, and what the program has done wrong.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Ledger {
    /// Each resource, and whether its owner has asked to release it.
    live: BTreeMap<(&'static str, usize), bool>,
    pub misuse: Vec<String>,
}

impl Ledger {
    pub fn created(&mut self, kind: &'static str, id: usize) {
        self.live.insert((kind, id), false);
    }

    pub fn releasing(&mut self, kind: &'static str, id: usize) {
        match self.live.get_mut(&(kind, id)) {
            Some(asked) => *asked = true,
            None if id == 0 => {}
            None => self
                .misuse
                .push(format!("{kind} released twice, or never made")),
        }
    }

    pub fn released(&mut self, kind: &'static str, id: usize) {
        self.live.remove(&(kind, id));
    }

    /// The kind of each resource; with `forgotten`, only of those that nobody asked to release.
    pub fn kinds(&self, forgotten: bool) -> Vec<&'static str> {
        let listed = self
            .live
            .iter()
            .filter(|&(_, &asked)| !(forgotten && asked));
        listed.map(|(&(kind, _), _)| kind).collect()
    }
}
