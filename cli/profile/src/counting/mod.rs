//! Runs a launch under the counting pass, and scales what a sample of its work-groups did to the whole.
//!
//! A pilot run counts a few work-groups, to learn how many more there is time for. The next run counts
//! those, and marks the memory that is used. The last runs record some of each site's warps.

mod footprint;
mod request;
mod sample;
mod warps;

pub use footprint::Footprint;
pub use warps::SiteCounts;

use crate::target::Target;
use anyhow::{Result, bail};
use footprint::Layout;
use kernel::count::Counted;
use kernel::count::protocol::{self, Plan, Record, Reply};
use replay::session::{Buffer, KernelId, LaunchSession, Restore, Run};
use sample::Sample;
use std::ops::Range;

const PILOT_GROUPS: u64 = 6;

/// The executions of sites in the sample. A CPU takes about a second for as many.
const MOST_COUNTED: f64 = 5e7;

/// The most executions with which all work-groups still mark memory: on a CPU, and on a GPU.
const MOST_MARKED: [f64; 2] = [2e8, 4e9];

/// The most counts, for all slots and sites.
const MOST_COUNTS: u64 = 4 << 20;

/// How many records are wanted in all, how many of one site, and how many one run may write.
const RECORDS: u64 = 1 << 20;
const RECORDS_OF_SITE: u64 = 1 << 16;
const RECORDS_OF_RUN: u64 = 4 << 20;

/// What a launch did.
#[derive(Clone)]
pub struct Counts {
    pub sites: Vec<SiteCounts>,
    pub footprints: Vec<Footprint>,
    pub work_groups: u64,
    pub counted_groups: u64,
    /// Every warp of the counted work-groups was recorded.
    pub has_all_warps: bool,
    /// Every work-group marked its memory.
    pub has_all_marks: bool,
    /// It used global memory that no argument points into, which the footprints lack.
    pub has_strayed: bool,
}

pub struct Counter<'a> {
    pub session: &'a mut LaunchSession,
    pub kernel: KernelId,
    pub counted: &'a Counted,
    pub target: &'a Target,
    /// They include a local size.
    pub sizes: &'a [Vec<u64>; 3],
    /// Whether the device that runs it is a CPU, whatever the target is.
    pub is_on_cpu: bool,
}

/// The executions of each site in each work-group of a sample.
struct Table {
    sample: Sample,
    layout: Layout,
    counts: Vec<u64>,
    reply: Reply,
}

impl Table {
    fn of_site(&self, site: usize) -> impl Iterator<Item = u64> {
        self.counts.iter().skip(site).step_by(self.reply.draws.len()).copied()
    }

    fn executions(&self, site: usize) -> f64 {
        self.of_site(site)
            .zip(&self.sample.weights)
            .map(|(count, weight)| count as f64 * weight)
            .sum()
    }
}

/// The most records of one site with which those of all fit into [`RECORDS`].
fn quota(counts: &[u64]) -> u64 {
    let total = |quota: u64| counts.iter().map(|&count| count.min(quota)).sum::<u64>();
    let quotas =
        std::iter::successors(Some(RECORDS_OF_SITE), |it| Some(it / 2).filter(|&it| it > 0));
    quotas.into_iter().find(|&quota| total(quota) <= RECORDS).unwrap_or(1)
}

impl<'a> Counter<'a> {
    fn plan<'b>(
        &self,
        sample: &'b Sample,
        layout: &'b Layout,
        mode: u32,
        of_others: u32,
    ) -> Plan<'b>
    where
        'a: 'b,
    {
        let run = if self.counted.needs_all_groups { protocol::RUN } else { 0 };
        Plan {
            modes: [mode, of_others | run],
            sample: &sample.groups,
            stride: sample.stride,
            sites: &self.counted.sites,
            draws: &[],
            capacity: 0,
            regions: &layout.regions,
            granule_bits: layout.granule_bits,
            argument_count: self.session.slice().launch.arguments.len(),
        }
    }

    /// Runs a plan. Returns what the kernel wrote into it, and as much of the results as `wanted` says.
    fn run(
        &mut self,
        plan: &Plan,
        result_bytes: u64,
        marks: Option<Buffer>,
        wanted: impl FnOnce(&Reply) -> u64,
    ) -> Result<(Reply, Vec<u8>)> {
        let (session, bytes) = (&mut *self.session, plan.bytes());
        let [header, results] =
            [session.buffer(bytes.len() as u64)?, session.buffer(result_bytes)?];
        session.write(header, 0, bytes)?;
        let extra = [header, results, marks.unwrap_or(results)].map(Buffer::argument);
        session.run(
            self.kernel,
            &Run { extra: &extra, sizes: Some(self.sizes), restore: Restore::Changed },
        )?;
        let reply = plan.reply(&session.read(header, 0..header.size)?);
        let bytes = session.read(results, 0..wanted(&reply))?;
        [header, results].into_iter().try_for_each(|buffer| session.free(buffer))?;
        Ok((reply, bytes))
    }

    /// Counts a sample. With a buffer for marks it also marks, and the other work-groups get that mode.
    fn count(
        &mut self,
        sample: Sample,
        layout: Layout,
        marking: Option<(Buffer, u32)>,
    ) -> Result<Table> {
        let mode = protocol::COUNT | marking.map_or(0, |_| protocol::MARK);
        let plan = self.plan(&sample, &layout, mode, marking.map_or(0, |it| it.1));
        let size = 8 * (sample.groups.len() * self.counted.sites.len()) as u64;
        let (reply, bytes) = self.run(&plan, size, marking.map(|it| it.0), |_| size)?;
        Ok(Table { sample, layout, counts: protocol::longs(&bytes), reply })
    }

    /// Records about `quota` executions of each of some sites, and at least those with the least draw.
    fn record(
        &mut self,
        table: &Table,
        sites: Range<usize>,
        quota: u64,
        room: u64,
    ) -> Result<Vec<Record>> {
        for attempt in 0..4 {
            let mut draws = vec![0; self.counted.sites.len()];
            for site in sites.clone() {
                let share =
                    (quota >> attempt) as f64 / table.of_site(site).sum::<u64>().max(1) as f64;
                draws[site] = ((share * f64::from(u32::MAX)) as u32).max(table.reply.draws[site]);
            }
            let capacity = (room << attempt) as u32;
            let plan = Plan {
                draws: &draws,
                capacity,
                ..self.plan(&table.sample, &table.layout, protocol::TRACE, 0)
            };
            let fitting =
                |it: &Reply| if it.record_count <= capacity { it.record_count } else { 0 };
            let size = u64::from(capacity) * Record::BYTES;
            let (reply, bytes) =
                self.run(&plan, size, None, |it| u64::from(fitting(it)) * Record::BYTES)?;
            if reply.record_count <= capacity {
                let mut records = Record::all(&bytes);
                let slots = table.sample.groups.len();
                records
                    .retain(|it| sites.contains(&(it.site as usize)) && (it.slot as usize) < slots);
                // The sort is stable, so each work-item's records stay in their order.
                records.sort_by_key(|it| (it.site, it.slot, it.key, it.item));
                return Ok(records);
            }
        }
        bail!("it executes far more in one run than in another")
    }

    /// The figures of each site, and whether they are from all of the sample's warps.
    fn sites(&mut self, table: &Table) -> Result<(Vec<SiteCounts>, bool)> {
        let count = self.counted.sites.len();
        let sampled: Vec<u64> = (0..count).map(|site| table.of_site(site).sum()).collect();
        let (quota, of_draw) =
            (quota(&sampled), self.sizes[2].iter().product::<u64>() << protocol::RUN_BITS);
        let room = |site: usize| sampled[site].min(2 * (quota + of_draw));
        let mut all = Vec::new();
        while all.len() < count {
            let (mut sites, mut total) = (all.len()..all.len(), of_draw);
            while sites.end < count && total < RECORDS_OF_RUN {
                total += room(sites.end);
                sites.end += 1;
            }
            let records = self.record(table, sites.clone(), quota, total)?;
            let mut rest = &records[..];
            for site in sites {
                let own;
                (own, rest) = rest.split_at(rest.partition_point(|it| it.site as usize == site));
                let access = self.counted.sites[site].access();
                let by_slot = &|slot: usize| table.counts[slot * count + site];
                let (weights, executions) = (&table.sample.weights[..], table.executions(site));
                all.push(warps::counts(
                    self.target,
                    access,
                    own,
                    &warps::Totals { by_slot, weights, executions },
                ));
            }
        }
        Ok((all, sampled.iter().all(|&it| it <= quota)))
    }

    pub fn run_all(mut self) -> Result<Counts> {
        let [_, global, local] = self.sizes;
        let work_groups = global.iter().zip(local).map(|(all, one)| all.div_ceil(*one)).product();
        let site_count = self.counted.sites.len();
        let pilot = self.count(Sample::of(work_groups, PILOT_GROUPS), Layout::default(), None)?;
        let executions: f64 = (0..site_count).map(|site| pilot.executions(site)).sum();

        let affordable = (MOST_COUNTED / executions.max(1.0) * work_groups as f64) as u64;
        let most = affordable
            .min(MOST_COUNTS / site_count as u64)
            .clamp(PILOT_GROUPS, protocol::MAX_SLOTS);
        let sample = Sample::of(work_groups, most);
        let counted_groups = sample.groups.len() as u64;
        let has_all_marks = counted_groups == work_groups
            || executions <= MOST_MARKED[usize::from(!self.is_on_cpu)];
        let layout = Layout::of(self.session.slice(), &pilot.reply.addresses);
        let buffer = self.session.buffer(4 * u64::from(layout.words.max(1)))?;
        let of_others = if has_all_marks { protocol::MARK } else { 0 };
        let table = self.count(sample, layout, Some((buffer, of_others)))?;
        let marks = protocol::words(&self.session.read(buffer, 0..buffer.size)?);
        self.session.free(buffer)?;

        let scale = if has_all_marks { 1.0 } else { work_groups as f64 / counted_groups as f64 };
        let footprints = table.layout.footprints(&marks, self.target.burst_bytes(), scale);
        let (sites, has_all_warps) = self.sites(&table)?;
        let has_strayed = table.reply.has_strayed;
        Ok(Counts {
            sites,
            footprints,
            work_groups,
            counted_groups,
            has_all_warps,
            has_all_marks,
            has_strayed,
        })
    }
}
