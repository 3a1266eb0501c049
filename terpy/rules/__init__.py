"""Learning readable rules from tables. Only `learn_rules` imports torch, when it is called."""

from terpy.rules.learning import learn_rules
from terpy.rules.rule_set import RuleSet

__all__ = ["RuleSet", "learn_rules"]
