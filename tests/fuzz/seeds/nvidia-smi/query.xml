<?xml version="1.0" ?>
<nvidia_smi_log>
	<timestamp>Tue Mar  3 10:00:00 2026</timestamp>
	<attached_gpus>1</attached_gpus>
	<gpu id="00000000:18:00.0">
		<remapped_rows>
			<remapped_row_pending>Yes</remapped_row_pending>
		</remapped_rows>
	</gpu>
</nvidia_smi_log>
