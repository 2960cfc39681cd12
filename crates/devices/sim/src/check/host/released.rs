//! Mappings that outlive the host's memory, because the program frees that without unmapping it.

use std::ops::Range;

use super::mirror::Mirror;
use crate::check::wording::source_place;
use crate::check::{Check, Finding, Kind};
use crate::{SourceLine, lock};

const RELEASED_HERE: &str = "its memory is released here";

impl Check {
    /// A whole local or block of the heap is about to end.
    pub fn destroyed(&self, range: Range<usize>, source: &dyn Fn() -> Vec<SourceLine>) {
        self.mappings.index.visit(&range, |mirror| {
            if mirror.is_live() && range.start <= mirror.host.start && mirror.host.end <= range.end
            {
                *lock(&mirror.released_at) = Some(source());
            }
        });
    }

    fn released<T>(
        &self,
        host: &Range<usize>,
        visit: impl Fn(&Mirror, Vec<SourceLine>) -> Option<T>,
    ) -> Option<T> {
        self.may_be_mapped(host.start, 1).then_some(())?;
        let mirrors = self.mappings.index.overlapping(host);
        let mut live = mirrors.iter().filter(|it| it.is_live());
        live.find_map(|mirror| visit(mirror, lock(&mirror.released_at).take()?))
    }

    /// A clause is about to map these bytes. If it `copies` them, it will not if they seem to be present.
    pub fn mapping_again(
        &self,
        (host, name): (&Range<usize>, &dyn Fn() -> String),
        copies: bool,
        directive: &dyn Fn() -> Option<SourceLine>,
    ) {
        let finding = self.released(host, |mirror, released_at| {
            (copies && mirror.differs_from_device(host)).then_some(())?;
            let (old, name) = (mirror.subject(0), name());
            let message = format!(
                "`{name}` is not copied to the device, because {} had its address and is still mapped",
                old.title()
            );
            let help = format!(
                "before its memory is released, unmap it with `#pragma omp target exit data map(delete: {})`",
                old.item()
            );
            let places = [
                source_place(directive(), "it is taken to be present here"),
                source_place(released_at, RELEASED_HERE),
            ];
            let variable = crate::check::Description { name, ..Default::default() };
            let variable = Some(variable.variable().to_owned());
            Some(Finding { variable, ..old.finding(Kind::StaleOnDevice, message, places, help) })
        });
        finding.into_iter().for_each(|it| self.report(it));
    }

    /// The finding for a copy back to bytes that belong to no object, if theirs was released while mapped.
    pub fn copy_to_released(
        &self,
        host: &Range<usize>,
        copier: Option<SourceLine>,
    ) -> Option<Finding> {
        self.released(host, |mirror, released_at| {
            let subject = mirror.subject(0);
            let message =
                format!("{} is copied back to memory that the host has released", subject.title());
            let places = [
                source_place(released_at, RELEASED_HERE),
                source_place(copier.clone(), "this directive copies it back")
                    .filter(|_| copier != subject.description.directive),
            ];
            let help = "end the mapping before the memory is released".to_owned();
            Some(subject.finding(Kind::HostOverrun, message, places, help))
        })
    }
}
