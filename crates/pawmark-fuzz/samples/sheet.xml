<worksheet><dimension ref="A1:C3"/><sheetData>
<row r="1"><c r="A1" t="inlineStr"><is><t>Name</t></is></c><c r="B1" t="str"><v>Minutes</v></c></row>
<row r="2"><c r="A2" t="s"><v>0</v></c><c r="B2" s="1"><v>0.01</v></c><c r="C2" t="b"><v>1</v></c></row>
<row><c s="2"><v>45000</v></c><c><f>1+1</f><v>2</v></c></row>
</sheetData></worksheet>
