//! A recipe of several stages: teachers, then students focused on them, then a vote.

mod run;
mod write;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use run::{PlanRun, Stage};

use crate::focus::check_weights;
use crate::{Branching, Config, Error, TextSettings};

/// Also what keeps the stages' seeds apart.
const MAX_STAGES: usize = 1000;

/// The weight of a left prior for a stage without teachers. Unaided, a PCFG branches to the right
/// even in Japanese, and its students copy it. At 0.4 it learns nothing but the prior.
const LEFT_NUDGE: f32 = 0.1;

/// The models to train, in order, and which of them vote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// Each stage's own seed follows from this one.
    pub seed: u64,
    /// For every stage that has teachers. The others get a left prior too, but weakly.
    pub branching: Branching,
    pub stages: Vec<StagePlan>,
    pub vote: VotePlan,
}

/// One model of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StagePlan {
    /// Also the name of its folder.
    pub name: String,
    /// Earlier stages.
    pub teachers: Vec<String>,
    pub config: Config,
}

/// How a plan's models parse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VotePlan {
    /// The first gives the labels, and stands for the vote where one grammar is needed.
    pub members: Vec<String>,
    /// Added to a span's mean marginal for each of its ends that meets a pause or the sentence's edge.
    #[serde(default)]
    pub edge_weight: f32,
    /// Taken from a span's mean marginal if a pause stands inside it.
    #[serde(default)]
    pub pause_penalty: f32,
}

/// A plan as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFile {
    seed: Option<u64>,
    #[serde(default)]
    branching: Branching,
    #[serde(default)]
    text: TextSettings,
    stage: Vec<StageFile>,
    vote: VotePlan,
}

#[derive(Deserialize)]
struct StageFile {
    name: String,
    #[serde(default)]
    teachers: Vec<String>,
    #[serde(flatten)]
    settings: toml::Table,
}

impl Plan {
    /// The recipe that gives the best trees.
    pub fn best() -> Self {
        Self::from_toml(include_str!("../../../../configs/best.toml")).expect("a valid plan")
    }

    /// Reads TOML in the form of `configs/best.toml`.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let file: PlanFile = toml::from_str(text)?;
        let stages = file.stage.into_iter().map(|stage| {
            let in_stage =
                |problem| Error::Plan(format!("in the stage `{}`: {problem}", stage.name));
            let has = |section, key| {
                stage
                    .settings
                    .get(section)
                    .is_some_and(|keys| keys.get(key).is_some())
            };
            if stage.settings.contains_key("text")
                || has("training", "seed")
                || has("focus", "branching")
            {
                let problem =
                    "`text`, `seed` and `branching` hold for all stages; move them to the top";
                return Err(in_stage(problem.into()));
            }
            let mut config = Config::from_table(stage.settings.clone(), None)
                .map_err(|error| in_stage(error.to_string()))?;
            config.text = file.text.clone();
            Ok(StagePlan {
                name: stage.name,
                teachers: stage.teachers,
                config,
            })
        });
        let plan = Self {
            seed: file.seed.unwrap_or(1),
            branching: file.branching,
            stages: stages.collect::<Result<_, _>>()?,
            vote: file.vote,
        };
        plan.check()?;
        Ok(plan)
    }

    /// The branching prior, or none if no stage would use it.
    pub fn prior(&self) -> Branching {
        let has_students = self.stages.iter().any(|stage| !stage.teachers.is_empty());
        if has_students {
            self.branching
        } else {
            Branching::None
        }
    }

    /// The settings of a stage, with its seed and its branching prior.
    pub fn config(&self, stage: usize) -> Config {
        let StagePlan {
            teachers, config, ..
        } = &self.stages[stage];
        let mut config = config.clone();
        let seed = self
            .seed
            .wrapping_mul(MAX_STAGES as u64)
            .wrapping_add(stage as u64);
        // TOML's integers are signed.
        config.training.seed = seed & i64::MAX as u64;
        // On the prior alone, a model learns nothing but the prior.
        if !teachers.is_empty() {
            config.focus.branching = self.branching;
        } else if self.branching == Branching::Left {
            config.focus.branching = Branching::Left;
            config.focus.branching_weight = LEFT_NUDGE;
        }
        config
    }

    /// Whether the names fit together, and every value is in its range.
    pub fn check(&self) -> Result<(), Error> {
        let fail = |problem: String| Err(Error::Plan(problem));
        if self.vote.members.is_empty()
            || self.stages.len().max(self.vote.members.len()) > MAX_STAGES
        {
            return fail(format!(
                "a recipe needs from 1 to {MAX_STAGES} stages and `vote.members`"
            ));
        }
        let mut earlier = HashSet::new();
        for StagePlan {
            name,
            teachers,
            config,
        } in &self.stages
        {
            let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
            if name.is_empty() || !name.chars().all(is_plain) {
                return fail(format!(
                    "the stage `{name}` needs a name of a to z, digits, - and _"
                ));
            }
            if let Some(teacher) = teachers.iter().find(|name| !earlier.contains(name)) {
                return fail(format!(
                    "`{teacher}`, a teacher of `{name}`, is not an earlier stage"
                ));
            }
            if !earlier.insert(name) {
                return fail(format!("two stages are named `{name}`; rename one"));
            }
            config.check()?;
        }
        if let Some(member) = self
            .vote
            .members
            .iter()
            .find(|name| !earlier.contains(name))
        {
            return fail(format!("`{member}`, in `vote.members`, is not a stage"));
        }
        check_weights([
            ("vote.edge_weight", self.vote.edge_weight),
            ("vote.pause_penalty", self.vote.pause_penalty),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_have_their_own_seeds_and_teachers_get_only_a_weak_left_prior() {
        let mut seeds = HashSet::new();
        for (seed, branching) in (1..).zip([Branching::Left, Branching::Right, Branching::None]) {
            let plan = Plan {
                seed,
                branching,
                ..Plan::best()
            };
            for (index, stage) in plan.stages.iter().enumerate() {
                let Config {
                    training, focus, ..
                } = plan.config(index);
                assert!(seeds.insert(training.seed));
                let expected = match (stage.teachers.is_empty(), branching) {
                    (true, Branching::Left) => (branching, 0.1),
                    (true, _) => (Branching::None, 1.2),
                    (false, _) => (branching, 1.2),
                };
                assert_eq!((focus.branching, focus.branching_weight), expected);
            }
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (stages, message) in [
            ("{name = 'b'}", "`a`, in `vote.members`, is not a stage"),
            ("{name = 'a'}, {name = 'a'}", "two stages are named `a`"),
            ("{name = '../a'}", "needs a name of a to z"),
            ("{name = 'a', teachers = ['a']}", "not an earlier stage"),
            (
                "{name = 'a', training.epoch = 2}",
                "stage `a`: unknown field `epoch`",
            ),
            ("{name = 'a', training.seed = 2}", "move them to the top"),
        ] {
            let text = format!("stage = [{stages}]\nvote.members = ['a']");
            let error = Plan::from_toml(&text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
