"""What results mean: arithmetic on a kernel's answer."""
