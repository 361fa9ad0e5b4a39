"""Policies, comparison and training for ouenvs. Each public name loads its own module when first used."""

from ouenvs.exports import lazy_exports

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "comparison": ("compare",),
        "evaluation": ("evaluate",),
        "people": ("evaluate_recordings",),
        "policies.catalog": ("load_policy", "policy_names"),
        "policies.policy": ("BatchPolicy", "Policy"),
        "training.adapter": ("make_sb3_env",),
        "training.run": ("train",),
    },
)
