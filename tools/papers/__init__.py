"""Redraws the experiments of the DSML and CNS papers from runs of dsml-train."""
