from .errors import InputError as InputError
from .markov.fitting import fit_hmm as fit_hmm
from .markov.fitting import fit_hmms as fit_hmms
from .markov.hmm import HMM as HMM
from .estimators import Estimator as Estimator
from .estimators import estimator as estimator
