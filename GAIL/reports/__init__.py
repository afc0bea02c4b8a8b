"""What people read: inspection, charts, pages and video."""
