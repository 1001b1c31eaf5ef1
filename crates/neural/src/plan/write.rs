//! A plan as a file that [`Plan::from_toml`] reads back.

use toml::{Table, Value};

use super::Plan;

impl Plan {
    /// The plan with every setting spelled out.
    pub fn to_toml(&self) -> Result<String, toml::ser::Error> {
        let mut file = Table::try_from(self)?;
        file.remove("stages");
        let mut stages = Vec::new();
        for stage in &self.stages {
            let mut table = Table::try_from(&stage.config)?;
            // These hold for all stages, and stand at the top.
            file.extend(table.remove_entry("text"));
            for (section, key) in [("training", "seed"), ("focus", "branching")] {
                if let Some(Value::Table(keys)) = table.get_mut(section) {
                    keys.remove(key);
                }
            }
            table.insert("name".into(), stage.name.clone().into());
            table.insert("teachers".into(), stage.teachers.clone().into());
            stages.push(table);
        }
        file.insert("stage".into(), stages.into());
        toml::to_string(&file)
    }
}
