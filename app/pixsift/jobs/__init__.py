"""The job queue: starting and stopping scans and tasks, and what a job may write."""
