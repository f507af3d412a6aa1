//! Puts claims to GCC, as static assertions after the real headers.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::codegen::headers::Headers;
use crate::codegen::model::Library;
use crate::shell;

const COMPILER: &str = "gcc";

const PRELUDE: &str = "
#define SPELLING(name) #name
#define EXPANSION(name) SPELLING(name)
#line 1 \"claim\"
";

/// Stands in a condition for the value of the claim's Rust expression.
pub const NUMBER: &str = "@";

pub struct Claim {
    pub subject: String,
    /// A constant expression in C, or `None` if the headers lack what it is about.
    pub condition: Option<String>,
    /// A number for rustc to work out.
    pub rust: Option<String>,
    /// Whether older minors may differ.
    pub is_of_newest_only: bool,
}

pub enum Verdict {
    Confirmed,
    /// This version does not have what the claim is about.
    Absent,
    Refuted(String),
}

/// One library's headers in one version.
pub struct TranslationUnit<'a> {
    headers: &'a Headers,
    source: String,
    identifiers: BTreeSet<String>,
    /// The keyword that goes before each tag.
    tags: BTreeMap<String, String>,
}

impl<'a> TranslationUnit<'a> {
    pub fn new(headers: &'a Headers, library: Library) -> Result<Self> {
        let source = headers.source(library)?;
        let expanded = shell::read(headers.compiler(COMPILER).args(["-E", "-P"]), &source)?;
        let mut identifiers: BTreeSet<_> = headers.macros(COMPILER, &source)?.into_keys().collect();
        let mut tags = BTreeMap::new();
        // A brace ends the search for a tag, but an attribute may come before one.
        for phrase in expanded.split(['{', '}', ';']) {
            let words = phrase.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let mut keyword = None;
            for word in words.filter(|word| !word.is_empty()) {
                identifiers.insert(word.to_owned());
                if ["struct", "union", "enum"].contains(&word) {
                    keyword = Some(word);
                } else if !is_part_of_attribute(word)
                    && let Some(keyword) = keyword.take()
                {
                    tags.insert(word.to_owned(), keyword.to_owned());
                }
            }
        }
        Ok(Self {
            headers,
            source,
            identifiers,
            tags,
        })
    }

    pub fn has(&self, identifier: &str) -> bool {
        self.identifiers.contains(identifier)
    }

    /// How C writes the type with this tag or name.
    pub fn type_name(&self, name: &str) -> Option<String> {
        match self.tags.get(name) {
            Some(keyword) => Some(format!("{keyword} {name}")),
            None => self.has(name).then(|| name.to_owned()),
        }
    }

    /// One verdict for each claim, given the values of their Rust expressions.
    pub fn judge(
        &self,
        claims: &[Claim],
        numbers: &BTreeMap<String, String>,
    ) -> Result<Vec<Verdict>> {
        let number = |claim: &Claim| claim.rust.as_ref().map(|rust| &numbers[rust]);
        let mut source = format!("{}{PRELUDE}", self.source);
        for claim in claims {
            if let Some(condition) = &claim.condition {
                let condition = condition.replace(NUMBER, number(claim).map_or("", |it| it));
                source += &format!("_Static_assert({condition}, \"\");");
            }
            source += "\n";
        }
        let errors = self.errors(&source)?;

        let verdicts = claims
            .iter()
            .zip(1..)
            .map(|(claim, line)| match errors.get(&line) {
                None if claim.condition.is_some() => Verdict::Confirmed,
                None => Verdict::Absent,
                Some(error) if error.contains("has no member named") => Verdict::Absent,
                Some(error) if error.contains("static assertion failed") => {
                    let rust = number(claim).map(|number| format!(" from Rust's {number}"));
                    Verdict::Refuted(format!("the header differs{}", rust.unwrap_or_default()))
                }
                Some(error) => Verdict::Refuted(error.clone()),
            });
        Ok(verdicts.collect())
    }

    /// The first error on each line after the prelude.
    fn errors(&self, source: &str) -> Result<BTreeMap<usize, String>> {
        // The last assertion is false, so silence about the others means that they were judged.
        let source = format!("{source}#line 1 \"end\"\n_Static_assert(0, \"\");\n");
        let mut gcc = self.headers.compiler(COMPILER);
        gcc.args(["-fsyntax-only", "-std=gnu11", "-ftrack-macro-expansion=0"]);
        let output = shell::feed(gcc.stderr(Stdio::piped()), &source)?;
        let messages = String::from_utf8_lossy(&output.stderr);

        let mut errors = BTreeMap::new();
        let mut reached_end = false;
        for (place, error) in messages.lines().filter_map(|it| it.split_once(" error: ")) {
            match place.split(':').collect::<Vec<_>>()[..] {
                ["claim", line, ..] => {
                    errors.entry(line.parse()?).or_insert(error.to_owned());
                }
                ["end", ..] => reached_end = true,
                _ => anyhow::bail!("the headers do not compile: {place} {error}"),
            }
        }
        ensure!(reached_end, "GCC stopped early:\n{messages}");
        Ok(errors)
    }
}

fn is_part_of_attribute(word: &str) -> bool {
    let words = [
        "__attribute__",
        "aligned",
        "deprecated",
        "int",
        "long",
        "sizeof",
        "unsigned",
    ];
    words.contains(&word) || word.starts_with(|c: char| c.is_ascii_digit())
}
