//! Loss and gradients beside the PyTorch baseline's, on equal weights.

use std::process::Command;

use super::*;
use crate::tensor_file;

#[test]
#[ignore = "needs PCFG_BASELINE, the script, and a Python with torch and safetensors on PATH"]
fn loss_and_gradients_match_the_pytorch_baseline() {
    let baseline = std::env::var("PCFG_BASELINE").expect("PCFG_BASELINE names torch_baseline.py");
    for kind in [Kind::Neural, Kind::Compound] {
        let sizes = Architecture {
            kind,
            ..Architecture::default()
        };
        let mut network = network(Backend::cpu(), &sizes, 10_001);
        let batch = sentences(3, 10_001, &[17; 4]);
        let noise = random::step_noise(1, 1, 4 * sizes.latent_size());
        let loss =
            network.loss_and_gradients(&slices(&batch), None, &noise, &mut StepBuffers::default());

        let mut tensors: Vec<_> = weights(&mut network).into_iter().collect();
        let gradient = |parameter: &mut Parameter| {
            (
                format!("gradient.{}", parameter.name),
                dense_gradient(parameter),
            )
        };
        tensors.extend(network.parameters().into_iter().map(gradient));
        let file = tempfile::NamedTempFile::new().unwrap();
        let note = serde_json::json!({ "sentences": batch, "noise": noise, "loss": loss });
        std::fs::write(&file, tensor_file::serialise(&tensors, &note)).unwrap();
        let script = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../scripts/compare_gradients.py"
        );
        let status = Command::new("python3")
            .args([script, &baseline])
            .arg(file.path())
            .status();
        assert!(status.unwrap().success());
    }
}
