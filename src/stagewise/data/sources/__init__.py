"""Where tables come from: a folder of files, a frame or a request. They differ in nothing else."""
