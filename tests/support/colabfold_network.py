"""ColabFold's AlphaFold2 network (`alphafold-colabfold`): the independent peer."""

import haiku as hk
import jax
import numpy as np
from alphafold.common import residue_constants
from alphafold.model import config, modules, utils

from .standin import flattened


def colabfold_batch(features):
    """Our features under the peer's names, with its own residue tables."""
    types = np.asarray(features.residue_types)
    length = len(types)
    names14 = [
        residue_constants.restype_name_to_atom14_names[residue_constants.restype_1to3[letter]]
        for letter in residue_constants.restypes
    ] + [[""] * 14]
    slots = [
        [names.index(atom) if atom in names else 0 for atom in residue_constants.atom_types]
        for names in names14
    ]
    # It cannot do without extra rows. Its own pipeline pads them, and masks the padding.
    padding = (0, int(len(features.extra_tokens) == 0)), (0, 0)
    deletions = np.pad(np.asarray(features.extra_deletions, np.float32), padding)
    return {
        "aatype": types,
        "residue_index": np.arange(length),
        "seq_mask": np.ones(length, np.float32),
        "target_feat": np.eye(22, dtype=np.float32)[types + 1],
        "msa_feat": features.centres,
        "msa_mask": np.ones(features.centres.shape[:2], np.float32),
        "extra_msa": np.pad(np.asarray(features.extra_tokens, np.int32), padding),
        "extra_msa_mask": np.pad(np.ones(features.extra_tokens.shape, np.float32), padding),
        "extra_has_deletion": np.minimum(deletions, 1),
        "extra_deletion_value": np.arctan(deletions / 3) * np.float32(2 / np.pi),
        "atom14_atom_exists": residue_constants.restype_atom14_mask[types],
        "atom37_atom_exists": residue_constants.restype_atom37_mask[types],
        "residx_atom37_to_atom14": np.array(slots)[types],
    }


class ColabFoldNetwork:
    def __init__(self, parameters, blocks=(48, 4), **global_config):
        """`global_config` overrides ColabFold's defaults, as in `bfloat16=False`."""
        model = config.model_config("model_5").model
        model.calc_extended_ptm = False
        model.use_probs_extended = False
        model.heads.experimentally_resolved.weight = 0.0  # The stand-in weights lack this head.
        with model.global_config.unlocked(), model.global_config.ignore_type():
            model.global_config.update(global_config)
        trunk = model.embeddings_and_evoformer
        trunk.evoformer_num_block, trunk.extra_msa_stack_num_block = blocks
        fused = trunk.evoformer.triangle_multiplication_outgoing
        self.parameters = utils.flat_params_to_haiku(
            flattened(parameters), fuse=fused.fuse_projection_weights
        )
        forward = hk.transform(lambda batch: modules.AlphaFold_noE(model)(batch, is_training=False))
        self.apply = jax.jit(forward.apply)

    def compile(self, features):
        """JAX keeps the code for the first call."""
        self.apply.lower(*self._arguments(features, None)).compile()

    def passes(self, features_by_pass):
        """Yield the peer's outputs after each pass."""
        previous = None
        for features in features_by_pass:
            outputs = jax.block_until_ready(self.apply(*self._arguments(features, previous)))
            previous = outputs["prev"]
            yield outputs

    def _arguments(self, features, previous):
        length = len(features.residue_types)
        previous = previous or {
            "prev_msa_first_row": np.zeros((length, 256), np.float32),
            "prev_pair": np.zeros((length, length, 128), np.float32),
            "prev_pos": np.zeros((length, 37, 3), np.float32),
        }
        batch = {**colabfold_batch(features), "prev": previous}
        return self.parameters, jax.random.PRNGKey(0), batch
