//! `cargo xtask reproduce`: the F1 table of Kim, Dyer and Rush (2019), from resumable jobs.

mod corpus;
mod gather;
mod job;
mod markdown;
mod pcfg;
mod record;
mod slurm;
mod systems;
mod table;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, bail, ensure};

use crate::shell;
use corpus::Corpus;
use gather::Stored;
use job::{Job, State};
use pcfg::Pcfg;
use record::{Inputs, Sitting};
use systems::{List, System};
use table::{Row, Table};

/// What a Slurm task asks for by default. The paper's batches of four keep few more busy.
const SLURM_THREADS: usize = 2;

#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  \
        cargo xtask reproduce --quick\n  \
        cargo xtask reproduce --systems neural,compound --jobs 2\n  \
        cargo xtask reproduce --table --trees mine=parsed.mrg"
)]
pub struct Args {
    /// One short run of each model, to see that everything works
    #[arg(long)]
    quick: bool,
    /// Where each corpus gets a folder [default: runs/reproduce in the repository]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The list of systems [default: configs/systems.toml]
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Run these systems [default: all that are not optional]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    systems: Vec<String>,
    /// Run only these seeds
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    seeds: Vec<u64>,
    /// The prior of the systems that have one [default: as in the list]
    #[arg(long, value_name = "WAY", value_parser = ["right", "left", "auto"])]
    branching: Option<String>,
    /// Run one job, such as neural-2, and build no table
    #[arg(long, value_name = "NAME", conflicts_with = "table")]
    job: Option<String>,
    /// Run nothing, and build the table from what exists
    #[arg(long)]
    table: bool,
    /// Write the table to docs/results too
    #[arg(long, conflicts_with = "quick")]
    docs: bool,
    /// Score another parser's trees for the test sentences; repeat a NAME for more of its runs
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    trees: Vec<(String, PathBuf)>,
    /// Take the finished jobs of a table.json that was made elsewhere; may be repeated
    #[arg(long, value_name = "FILE")]
    gather: Vec<PathBuf>,
    /// Move runs whose settings or corpus have changed to set-aside/, and run them again
    #[arg(long)]
    set_aside: bool,
    /// Jobs to run side by side [default: 1; with --slurm, all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Threads for each job [default: the cores, shared among the jobs; with --slurm, 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// As for pcfg: cpu, cuda or cuda:N
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: String,
    /// Use this binary, and build none
    #[arg(long, value_name = "PATH")]
    pcfg: Option<PathBuf>,
    /// That binary was built by the command that submitted this one
    #[arg(long, hide = true)]
    built: bool,
    /// Submit the jobs as a Slurm array, and the table as a job that waits for it
    #[arg(long, group = "cluster", conflicts_with_all = ["job", "table"])]
    slurm: bool,
    /// Stands in place of --slurm in what that submits
    #[arg(long, group = "cluster", hide = true)]
    submitted: bool,
    /// An option for sbatch, as in --sbatch=--time=120; may be repeated
    #[arg(
        long,
        value_name = "OPTION",
        allow_hyphen_values = true,
        requires = "cluster"
    )]
    sbatch: Vec<String>,
    #[command(flatten)]
    corpus: corpus::Args,
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, file) = parts.ok_or("expected NAME=FILE")?;
    Ok((name.into(), file.into()))
}

/// What all the jobs on one corpus share.
pub struct Grid {
    folder: PathBuf,
    corpus: Corpus,
    list: List,
    pcfg: Pcfg,
    is_built: bool,
    sitting: OnceLock<Sitting>,
}

impl Grid {
    fn inputs_of(&self, system: &System) -> Result<Inputs> {
        let dev = self.corpus.dev.as_ref().filter(|_| system.recipe.is_some());
        Ok(Inputs {
            dev: dev.map(|(_, checksum)| checksum.clone()),
            settings: self.pcfg.settings(system.file(), system.recipe.is_some())?,
            options: system.options(),
            rows: system.rows.clone(),
            data: self.corpus.data.clone(),
        })
    }

    fn sitting(&self) -> &Sitting {
        self.sitting
            .get_or_init(|| Sitting::here(&self.pcfg, self.is_built))
    }

    fn jobs_of<'a>(&'a self, system: &'a System, inputs: &'a Inputs) -> Vec<Job<'a>> {
        let jobs = (1..=system.seeds).map(|seed| Job {
            grid: self,
            system,
            inputs,
            seed,
        });
        jobs.collect()
    }
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let grid = self.grid()?;
        let stored = self.gather.iter().map(|path| Stored::gather(&grid, path));
        let mut stored = stored.collect::<Result<Vec<_>>>()?;
        let shown = self.shown(&grid)?;
        let inputs = shown.iter().map(|system| grid.inputs_of(system));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let systems = shown.iter().zip(&inputs);
        let systems = systems.map(|(system, inputs)| grid.jobs_of(system, inputs));
        let systems: Vec<Vec<Job>> = systems.collect();

        let mut jobs: Vec<&Job> = systems.iter().flatten().collect();
        jobs.retain(|job| self.chooses(job));
        // Seed by seed, so that a grid that is cut short has every system.
        jobs.sort_by_key(|job| job.seed);
        ensure!(
            self.table || !jobs.is_empty(),
            "no job is chosen; a job is a system and one of its seeds, as in neural-2"
        );
        if self.job.is_some() {
            return self.run_jobs(&jobs);
        }

        // First, so that unreadable trees cost seconds rather than hours.
        grid.pcfg.score_trees(&grid.corpus, &grid.corpus.test)?;
        let others = Row::of_trees(&grid, &self.trees)?;
        let mut outcome = Ok(());
        if self.slurm {
            jobs.retain(|job| !matches!(job.state(), State::Finished(_)));
            let names: Vec<_> = jobs.iter().map(|job| job.name()).collect();
            return slurm::submit(&grid, &names, self.jobs, &self.sbatch);
        } else if !self.table {
            outcome = self.run_jobs(&jobs);
        }

        // Under a lock, so that the last of two processes to write has seen all that both did.
        let lock = shell::lock_file(&grid.folder.join(".lock"))?;
        let _ = lock.lock();
        stored.extend(Stored::last(&grid));
        let table = Table::new(&grid, self.quick, &systems, others, &stored)?;
        table.write(&grid.folder)?;
        if self.docs {
            table.write(&shell::root().join("docs/results").join(&grid.corpus.name))?;
        }
        print!("{}", table.markdown());
        eprintln!("\nThis is {}", grid.folder.join("table.md").display());
        outcome
    }

    fn grid(&self) -> Result<Grid> {
        let in_repository = |given: &Option<PathBuf>, default| {
            given.clone().unwrap_or_else(|| shell::root().join(default))
        };
        let mut list = List::read(&in_repository(&self.list, "configs/systems.toml"))?;
        let corpus = self.corpus.open()?;
        for system in list.systems.iter_mut().filter(|system| system.has_prior()) {
            system.prior = self.branching.clone().unwrap_or(system.prior.clone());
        }
        let mut name = corpus.name.clone();
        if self.quick {
            list.shorten();
            name += "-quick";
        }
        let binary = match &self.pcfg {
            Some(path) => path
                .canonicalize()
                .with_context(|| format!("cannot find {}", path.display()))?,
            None => shell::build_pcfg(true)?,
        };
        let threads = match (self.threads, self.slurm) {
            (Some(threads), _) => threads.into(),
            (None, true) => SLURM_THREADS,
            (None, false) => (shell::cores() / self.side_by_side()).max(1),
        };
        let device = self.device.clone();
        Ok(Grid {
            folder: in_repository(&self.out, "runs/reproduce").join(name),
            corpus,
            list,
            pcfg: Pcfg {
                binary,
                threads,
                device,
            },
            is_built: self.pcfg.is_none() || self.built,
            sitting: OnceLock::new(),
        })
    }

    fn side_by_side(&self) -> usize {
        self.jobs.unwrap_or(1).into()
    }

    /// The systems in the table: the chosen ones, and any other that has been begun.
    fn shown<'a>(&self, grid: &'a Grid) -> Result<Vec<&'a System>> {
        let all = &grid.list.systems;
        let names: Vec<&str> = all.iter().map(|system| &*system.name).collect();
        if let Some(name) = self.systems.iter().find(|name| !names.contains(&&***name)) {
            bail!(
                "there is no system `{name}`; choose from {}",
                names.join(", ")
            );
        }
        let is_begun = |system: &System| {
            (1..=system.seeds).any(|seed| grid.folder.join(system.job_name(seed)).exists())
        };
        let shown = all.iter().filter(|system| match &self.job {
            Some(job) => (1..=system.seeds).any(|seed| system.job_name(seed) == *job),
            None => self.names(system) || is_begun(system),
        });
        Ok(shown.collect())
    }

    fn names(&self, system: &System) -> bool {
        self.systems.contains(&system.name) || self.systems.is_empty() && !system.optional
    }

    fn chooses(&self, job: &Job) -> bool {
        match &self.job {
            Some(name) => *name == job.name(),
            None => {
                self.names(job.system) && (self.seeds.is_empty() || self.seeds.contains(&job.seed))
            }
        }
    }

    /// One job's failure does not stop the others.
    fn run_jobs(&self, jobs: &[&Job]) -> Result<()> {
        let (queue, troubles) = (Mutex::new(jobs.iter()), Mutex::new(Vec::new()));
        let next = || queue.lock().unwrap().next();
        let work = || {
            while let Some(job) = next() {
                let state = job.run(self.set_aside);
                let state = state.unwrap_or_else(|error| State::Failed(format!("{error:#}")));
                eprintln!("{}: {state}", job.name());
                if state.needs_attention() {
                    troubles.lock().unwrap().push((job.name(), state));
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.side_by_side().min(jobs.len()) {
                scope.spawn(work);
            }
        });
        let troubles = troubles.into_inner()?;
        let mut lines =
            Vec::from_iter(troubles.iter().map(|(job, state)| format!("{job} {state}")));
        if troubles.iter().any(|job| matches!(job.1, State::Stale(_))) {
            lines.push(
                "Stale runs are left as they are. Undo the change, choose another --out, or pass \
                 --set-aside to move them away and run those jobs again."
                    .into(),
            );
        }
        ensure!(
            lines.is_empty(),
            "some jobs have no result\n{}",
            lines.join("\n")
        );
        Ok(())
    }
}
