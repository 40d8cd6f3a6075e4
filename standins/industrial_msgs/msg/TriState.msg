int8 val
