"""The asv suite. It runs against older commits too, so it uses perfsuite's command line and nothing else."""
