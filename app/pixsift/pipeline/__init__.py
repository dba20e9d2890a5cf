"""The jobs of a scan, in their order: list, measure, gather, plan and analyse, publish."""
