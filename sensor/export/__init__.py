"""Connection records as text: JSON lines, CSV, and the 41 columns of KDD."""
