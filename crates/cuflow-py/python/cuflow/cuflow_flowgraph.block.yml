id: cuflow_flowgraph
label: cuflow Flowgraph
category: '[cuflow]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_open}
- {id: inputs, label: App sources, dtype: raw, default: "['iq']"}
- id: in_type
  label: Input type
  dtype: enum
  options: [complex, float, int, short, byte]
  hide: part
- {id: in_vlen, label: Input vector length, dtype: int, default: '1', hide: part}
- {id: outputs, label: App sinks, dtype: raw, default: "['out']"}
- id: out_type
  label: Output type
  dtype: enum
  options: [complex, float, int, short, byte]
  hide: part
- {id: out_vlen, label: Output vector length, dtype: int, default: '1', hide: part}
- {id: variables, label: Variables, dtype: raw, default: '{}'}
- {id: device, label: Device, dtype: string, default: '', hide: part}

inputs:
- domain: stream
  dtype: ${ in_type }
  vlen: ${ in_vlen }
  multiplicity: ${ len(inputs) }

outputs:
- domain: stream
  dtype: ${ out_type }
  vlen: ${ out_vlen }
  multiplicity: ${ len(outputs) }

templates:
  imports: import cuflow.gnuradio
  make: cuflow.gnuradio.flowgraph(${path}, ${inputs}, ${outputs}, ${variables}, ${device} or None)
  callbacks:
  - set_variables(${variables})

documentation: |-
  Runs a cuflow flowgraph file, on the GPU where there is one.

  Each input feeds the app_source that is named in its place in "App sources", and each output gives what reaches an
  app_sink. Tags pass both ways. "Variables" is a dict for the file's variables, and may change while it runs.
  "Device" is auto, cpu, cuda or cuda:N, or empty for the file's own.

file_format: 1
