"""What people look at: inspection, the recording window, replays and reports."""
