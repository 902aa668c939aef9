<?xml version="1.0"?>
<net name="product" version="11">
	<layers>
		<layer id="0" name="Parameter_1" type="Input">
			<data shape="384,384" element_type="f32" execOrder="0" execTimeMcs="not_executed" originalLayersNames="Parameter_1" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="Constant_2" type="Const">
			<data execOrder="1" execTimeMcs="not_executed" originalLayersNames="Constant_2" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="Constant_5353" type="Const">
			<data execOrder="2" execTimeMcs="not_executed" originalLayersNames="Constant_5353" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="MatMul_3/transpose_b" type="Transpose">
			<data execOrder="3" execTimeMcs="not_executed" originalLayersNames="MatMul_3/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="Constant_5355" type="Const">
			<data execOrder="4" execTimeMcs="not_executed" originalLayersNames="Constant_5355" outputLayouts="a" outputPrecisions="dynamic" primitiveType="unknown_dynamic" runtimePrecision="dynamic" />
			<output>
				<port id="0" precision="UNSPECIFIED">
					<dim>0</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="MatMul_3" type="FullyConnected">
			<data execOrder="5" execTimeMcs="not_executed" originalLayersNames="MatMul_3" outputLayouts="ab" outputPrecisions="f32" primitiveType="gemm_mlas_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
				<port id="2" precision="UNSPECIFIED">
					<dim>0</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
			</output>
		</layer>
		<layer id="6" name="Result_4" type="Output">
			<data execOrder="6" execTimeMcs="not_executed" originalLayersNames="Result_4" outputLayouts="undef" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>384</dim>
					<dim>384</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="5" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="3" to-port="0" />
		<edge from-layer="2" from-port="0" to-layer="3" to-port="1" />
		<edge from-layer="3" from-port="2" to-layer="5" to-port="1" />
		<edge from-layer="4" from-port="0" to-layer="5" to-port="2" />
		<edge from-layer="5" from-port="3" to-layer="6" to-port="0" />
	</edges>
	<rt_info />
</net>
