from bitboard2048.cli.options import RuleOptions
from bitboard2048.cli.train import train


def train_command(**options):
    """Run the command `train` in this process, with no options for the rules."""
    train.__wrapped__(rule_options=RuleOptions(), **options)
