//! What the body of a `do concurrent` tells the link, which checks that its iterations can run together.

use std::fmt;

/// On the region of such a loop's body. Its value is a [`Note`].
pub const ATTRIBUTE: &str = "warpline-concurrent";
/// An object that has such a region defines this, weakly.
pub const SYMBOL: &str = "__warpline_has_concurrent_loops";
/// In place of the name of shared storage that has none, and may lead to any variable.
pub const UNNAMED: &str = "?";

#[derive(Clone, Debug, Default)]
pub struct Note {
    /// How many counters there are.
    pub depth: usize,
    /// For each of the region's parameters, the name of the variable that all iterations reach through it, or nothing.
    pub parameters: Vec<String>,
    /// The variables in `shared`, of which the program promises that no iteration uses what another assigns.
    pub promised: Vec<String>,
    /// The global variables of which each iteration has a copy, which a procedure would not see.
    pub copied: Vec<String>,
}

impl Note {
    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split(';');
        let depth = fields.next()?.parse().ok()?;
        let mut list = || Some(fields.next()?.split(',').map(str::to_owned).collect());
        Some(Note { depth, parameters: list()?, promised: list()?, copied: list()? })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let lists = [&self.parameters, &self.promised, &self.copied].map(|it| it.join(","));
        write!(formatter, "{};{}", self.depth, lists.join(";"))
    }
}
