//! The program's text, for what Flang's output no longer says, and places as its user names them.

mod directive;
mod listing;
mod loops;
pub mod statement;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, path};

pub use self::directive::Directive;
pub use self::listing::{Line, Listing};
pub use self::loops::whole_loop;
pub use self::statement::parts;

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

pub struct Sources {
    /// The unit's own file, as it was given.
    given: PathBuf,
    /// That file, if its directives are not as they are written.
    listing: Option<Listing>,
    written: HashMap<String, Vec<(RangeInclusive<u32>, Directive)>>,
}

impl Sources {
    pub fn new(given: &Path, listing: Option<Listing>) -> Self {
        Sources { given: given.to_owned(), listing, written: HashMap::new() }
    }

    /// Flang makes every path absolute.
    pub fn shown(&self, file: &str) -> String {
        let file = Path::new(file);
        let is_own = path::absolute(&self.given).is_ok_and(|it| it == file);
        let near = env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
        if is_own { &self.given } else { near.unwrap_or(file) }.display().to_string()
    }

    /// Those of the unit's own file, or of its listing.
    pub fn directives(&self) -> Vec<(Place, Directive)> {
        let place = |file: &Path, line| Place {
            file: self.shown(&file.to_string_lossy()),
            line,
            column: 0,
        };
        let Some(listing) = &self.listing else {
            let all = Directive::all(&fs::read(&self.given).unwrap_or_default()).into_iter();
            return all.map(|(lines, it)| (place(&self.given, *lines.start()), it)).collect();
        };
        listing
            .lines
            .iter()
            .filter_map(|it| Some((place(&it.file, it.number), it.directive()?)))
            .collect()
    }

    pub fn directive(&mut self, place: &Place) -> Option<Directive> {
        let file = path::absolute(&place.file).ok()?;
        if let Some(listing) = &self.listing
            && let Some(index) = listing.directive_at(&file, place.line)
        {
            return listing.lines[index].directive();
        }
        let read = || Directive::all(&fs::read(&file).unwrap_or_default());
        let all = self.written.entry(place.file.clone()).or_insert_with(read);
        all.iter().find(|it| it.0.contains(&place.line)).map(|it| it.1.clone())
    }
}
