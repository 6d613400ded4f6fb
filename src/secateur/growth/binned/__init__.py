"""Growth on binned rows that lie in separate parts."""
