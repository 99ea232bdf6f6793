"""Files that hold arrays: numpy, MATLAB and HDF5."""
