reverse: main.cu reverse.cu
	nvcc -O2 -o reverse main.cu reverse.cu
