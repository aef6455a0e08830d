from .explorer import Explorer as Explorer
from .line import drag_a_line as drag_a_line
