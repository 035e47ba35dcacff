"""Render the paper's classes on a Slurm cluster: `python examples/slurm.py FOLDER [N]`.

Needs `pip install 'echonlos-sim[cluster]' dask-jobqueue`. Every node must see FOLDER and this
environment. Add your site's queue and account below. If time runs out, run it again.
"""

import sys

from dask_jobqueue import SLURMCluster

import echonlos

if __name__ == "__main__":
    # One process for each core: threads would wait for each other.
    with SLURMCluster(cores=16, processes=16, memory="16GB", walltime="01:00:00") as cluster:
        cluster.scale(jobs=4)
        data = echonlos.render(
            preset="paper",
            n=int(sys.argv[2]) if len(sys.argv) > 2 else None,
            out=sys.argv[1],
            cluster=cluster.scheduler_address,
            on_progress=lambda done, total: print(f"{done} of {total} scans", flush=True),
        )
    print(data)
