"""The executor that hands tasks to a dask cluster. Scheduling and transport are dask's."""
