//! The `omp_*` routines for the team settings, of which each device has its own. libomp holds only the host's, so these
//! stand in for it, and answer for the CPU device.

use crate::process::runtime;
use crate::{host_teams, libomp};
use std::ffi::c_int;
use warpline_runtime::{Device, TeamSettings};

unsafe extern "C" {
    safe fn omp_set_num_teams_(teams: &c_int);
    safe fn omp_set_teams_thread_limit_(limit: &c_int);
}

fn device() -> Option<&'static Device> {
    host_teams::device().and_then(|_| runtime().open_devices().next())
}

fn own(setting: fn(TeamSettings) -> u64) -> Option<c_int> {
    device().map(|it| host_teams::clause(setting(it.team_settings()))).filter(|&it| it > 0)
}

pub extern "C" fn set_teams(teams: c_int) {
    match device() {
        Some(device) => device.change_team_settings(|it| it.teams = teams.max(1) as u64),
        None => omp_set_num_teams_(&teams),
    }
}

pub extern "C" fn most_teams() -> c_int {
    own(|it| it.teams).unwrap_or_else(|| libomp::omp_get_max_teams_())
}

pub extern "C" fn set_thread_limit(limit: c_int) {
    match device() {
        Some(device) => device.change_team_settings(|it| it.thread_limit = limit.max(1) as u64),
        None => omp_set_teams_thread_limit_(&limit),
    }
}

pub extern "C" fn thread_limit() -> c_int {
    own(|it| it.thread_limit).unwrap_or_else(|| libomp::omp_get_teams_thread_limit_())
}
