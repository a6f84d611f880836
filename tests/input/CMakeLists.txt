fmha_test(input SOURCES model_test.cpp safetensors_test.cpp shapes_test.cpp space_test.cpp
                LIBRARIES fmha_input rapidcheck)
